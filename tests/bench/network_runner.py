"""Runs the networks on tinygrad's default device, as a user's program would.

It prints a line of JSON once they are ready, and leaves their outputs in the folder that it is
given. Then, for each network's name on its input, it prints the seconds that one call takes.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import foldry.tinygrad  # noqa: F401
import numpy as np
from tinygrad import Device, Tensor, TinyJit
from tinygrad.nn.state import safe_load

from tests.bench.measure import seconds_of
from tests.bench.networks import NETWORKS, Network


class CompileClock:
    """Adds up all that a device does to turn lowered kernels into code that it can call."""

    def __init__(self) -> None:
        self.seconds = 0.0
        device = Device[Device.DEFAULT]
        self._watch(device.renderer, "render")
        self._watch(device.compiler, "compile")
        self._watch(device, "runtime")

    def _watch(self, owner: object, method: str) -> None:
        original = getattr(owner, method)

        def timed(*arguments: Any) -> Any:
            start = time.perf_counter()
            try:
                return original(*arguments)
            finally:
                self.seconds += time.perf_counter() - start

        setattr(owner, method, timed)


def prepare(network: Network) -> Callable[[], np.ndarray]:
    stored = safe_load(network.weights_file())
    weights = {name: tensor.to(Device.DEFAULT).realize() for name, tensor in stored.items()}
    sample = Tensor(network.sample(np.random.default_rng(0))).realize()
    forward = TinyJit(lambda x: network.forward(weights, x).realize())
    return lambda: forward(sample).numpy()


def main(folder: Path) -> None:
    clock = CompileClock()
    calls = {name: prepare(network) for name, network in NETWORKS.items()}
    compiling = {}
    for name, call in calls.items():
        clock.seconds = 0
        call()
        compiling[name] = clock.seconds
        call()  # TinyJit records the second call, and replays it from then on.
        np.save(folder / name, call())
    print(json.dumps(compiling), flush=True)
    for line in sys.stdin:
        print(seconds_of(calls[line.strip()]), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
