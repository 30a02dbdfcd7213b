"""Lets tests open the Vulkan driver that ./dev installed, in this process."""

import ctypes
import os

from tests.support.khronos import lavapipe_environment

for name, value in lavapipe_environment().items():
    if name == "LD_PRELOAD":
        ctypes.CDLL(value)  # The first C++ library serves all, so this precedes NumPy and gRPC.
    else:
        os.environ.setdefault(name, value)
