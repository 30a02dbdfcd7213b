"""The section that runs real networks on the FOLDRY device and on tinygrad's CPU device."""

import contextlib
import json
import statistics
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from tests.bench.measure import Figure, duration
from tests.bench.networks import NETWORKS
from tests.e2e.harness import Server, environment

COMPILERS = ("gcc", "clang")
ROUNDS = 21
# The most that an output may differ by, as a share of the largest. The peer fuses its
# multiplications and additions, so the last bits differ.
TOLERANCE = 1e-4


class Machine:
    """A process that runs the networks, and starts with nothing compiled."""

    def __init__(self, folder: Path, settings: Mapping[str, str]) -> None:
        folder.mkdir()
        self._folder = folder
        usual = {"FOLDRY_OBJECT_DIR": str(folder), "PARALLEL": "0", "CACHELEVEL": "0"}
        with (folder / "log").open("w") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "tests.bench.network_runner", folder],
                env=environment({**usual, **settings}),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def __enter__(self) -> "Machine":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()

    def _answer(self) -> str:
        assert self._process.stdout
        if not (line := self._process.stdout.readline()):
            raise RuntimeError(
                f"running the networks failed:\n{(self._folder / 'log').read_text()}"
            )
        return str(line)

    def wait_until_ready(self) -> dict[str, float]:
        """Returns the seconds that it spent on compiling each network."""
        return dict(json.loads(self._answer()))

    def output(self, network: str) -> np.ndarray:
        return np.array(np.load(self._folder / f"{network}.npy"))

    def seconds(self, network: str) -> float:
        print(network, file=self._process.stdin, flush=True)
        return float(self._answer())


def models(scratch: Path) -> Iterator[Figure]:
    for network in NETWORKS.values():
        network.weights_file()
    with contextlib.ExitStack() as stack:
        servers = {}
        for compiler in COMPILERS:
            server = Server(scratch / f"{compiler}.log", env={"FOLDRY_C_COMPILER": compiler})
            stack.callback(server.stop)
            servers[compiler] = server.address

        def client(compiler: str, threads: int) -> Machine:
            settings = {"DEV": "FOLDRY", "FOLDRY_SERVER": servers[compiler]}
            settings |= {"FOLDRY_THREADS": str(threads), "FOLDRY_C_COMPILER": "no-compiler-here"}
            return stack.enter_context(Machine(scratch / f"{compiler}-{threads}", settings))

        # The first clients warm the servers, side by side. The others are timed as they start.
        machines = {(compiler, 1): client(compiler, 1) for compiler in COMPILERS}
        for machine in machines.values():
            machine.wait_until_ready()
        compiling = {}
        for compiler in COMPILERS:
            machines[compiler, 2] = client(compiler, 2)
            compiling[compiler] = machines[compiler, 2].wait_until_ready()
        settings = {"DEV": "CPU", "CC": "clang", "THREADS": "0"}
        peer = stack.enter_context(Machine(scratch / "peer", settings))
        peer_compiling = peer.wait_until_ready()

        for name in NETWORKS:
            yield agreement(name, peer, list(machines.values()))
            yield from speeds(name, peer, machines)
            ours = max(compiling[compiler][name] for compiler in COMPILERS)
            yield Figure(
                f"{name}, compiling on a fresh machine",
                ours / peer_compiling[name],
                f"{duration(ours)} beside tinygrad's {duration(peer_compiling[name])}",
                at_most=0.1,
            )


def agreement(name: str, peer: Machine, machines: list[Machine]) -> Figure:
    expected, got = peer.output(name), machines[0].output(name)
    for machine in machines[1:]:
        np.testing.assert_array_equal(machine.output(name), got, err_msg=name)
    error = float(np.abs(got - expected).max() / np.abs(expected).max())
    if not error <= TOLERANCE or got.argmax() != expected.argmax():
        raise RuntimeError(f"{name} differs from tinygrad's result by {error:.1e} of its largest")
    return Figure(
        f"{name}, difference from tinygrad",
        error / TOLERANCE,
        f"{error:.1e} of the largest output, beside the {TOLERANCE:.0e} allowed",
        at_most=1,
    )


def speeds(name: str, peer: Machine, ours: Mapping[tuple[str, int], Machine]) -> Iterator[Figure]:
    everyone = [peer, *ours.values()]
    rounds = [[machine.seconds(name) for machine in everyone] for _ in range(ROUNDS)]
    theirs, *medians = map(statistics.median, zip(*rounds, strict=True))
    seconds = dict(zip(ours, medians, strict=True))
    for compiler in COMPILERS:
        one, two = seconds[compiler, 1], seconds[compiler, 2]
        yield Figure(
            f"{name}, {compiler}, speed of one thread",
            theirs / one,
            f"{duration(one)} beside tinygrad's {duration(theirs)}",
            at_least=1,
        )
        yield Figure(
            f"{name}, {compiler}, speed of two threads",
            one / two,
            f"{duration(two)} beside one's {duration(one)}",
            at_least=1.6,
        )
