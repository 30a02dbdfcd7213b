"""Importing this module gives tinygrad the devices "FOLDRY" and "FOLDRYVK"."""

import importlib.metadata
import sys

_VERSION = "0.14.0"

try:
    _installed = importlib.metadata.version("tinygrad")
except importlib.metadata.PackageNotFoundError:
    _installed = "none"
if _installed != _VERSION:
    raise ImportError(
        f"foldry.tinygrad needs tinygrad {_VERSION} and found {_installed}; "
        f"run: pip install tinygrad=={_VERSION}"
    )

from tinygrad.device import ALL_DEVICES  # noqa: E402

from foldry.tinygrad import device, rewrites, vulkan_device  # noqa: E402
from foldry.tinygrad.translate import UnsupportedOperationError  # noqa: E402

# tinygrad finds the device NAME by importing tinygrad.runtime.ops_name.
sys.modules["tinygrad.runtime.ops_foldry"] = device
sys.modules["tinygrad.runtime.ops_foldryvk"] = vulkan_device
# It wants a default device even for tensors that name ours, and its own need clang. As the last in
# the list, ours is the default only where there is no other.
ALL_DEVICES.append("FOLDRY")
rewrites.install()

__all__ = ["UnsupportedOperationError"]
