"""Times the kernels of each tensor program on FOLDRY and on tinygrad's CPU device; prints JSON."""

import functools
import json
import sys
import time
from collections.abc import Callable
from typing import Any

import foldry.tinygrad  # noqa: F401
import numpy as np
from tinygrad import Context
from tinygrad.engine.realize import get_runtime

from tests.tinygrad_bridge.launches import Launch, launches
from tests.tinygrad_bridge.tensor_programs import PROGRAMS, Data

DEVICES = ("FOLDRY", "CPU")
SCALE = 32
LEAST_ROUNDS, LEAST_SECONDS = 7, 0.1

Call = Callable[[], float]


def timed_call(launch: Launch, device: str) -> Call:
    """The device's own call of the kernel, which returns the seconds that it took."""
    info = launch.program.arg
    groups, group_size = info.launch_dims(launch.variables)
    return functools.partial(
        get_runtime(device, launch.program),
        *(buffer.get_buf(device) for buffer in launch.buffers),
        global_size=groups,
        local_size=group_size,
        vals=info.vals(launch.variables),
        wait=True,
    )


def measure(name: str) -> dict[str, float]:
    """By device, the sum of each kernel's best time."""
    program = PROGRAMS[name]
    arrays = program.inputs(Data(SCALE))
    ran: dict[str, list[Launch]] = {device: [] for device in DEVICES}
    results: list[Any] = []
    for device in DEVICES:
        tensor = program.tensor(arrays, device)
        for launch in launches(tensor):
            launch.run()
            ran[device].append(launch)
        results.append(tensor.numpy().astype("float64"))
    # Loose, as the devices may round differently. The tests hold each result to NumPy's.
    np.testing.assert_allclose(results[0], results[1], rtol=1e-2, atol=1e-2, err_msg=name)

    calls = {device: [timed_call(launch, device) for launch in ran[device]] for device in DEVICES}
    rounds: dict[str, list[list[float]]] = {device: [] for device in DEVICES}
    until = time.perf_counter() + LEAST_SECONDS
    while len(rounds["CPU"]) < LEAST_ROUNDS or time.perf_counter() < until:
        for device in DEVICES:
            rounds[device].append([call() for call in calls[device]])
    return {device: float(np.min(rounds[device], axis=0).sum()) for device in DEVICES}


if __name__ == "__main__":
    # The CPU device must emulate it, since Clang 14 has no __bf16 on x86. FOLDRY then does too.
    with Context(EMULATED_DTYPES="bfloat16"):
        print(json.dumps({name: measure(name) for name in sys.argv[1:] or PROGRAMS}))
