"""The sections that compile the whole corpus with the foldry program."""

import contextlib
import re
import statistics
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from tests.bench import corpus, shapes
from tests.bench.measure import Figure, duration, mebibytes, on_cores, seconds_of
from tests.e2e import harness
from tests.support import khronos

# In each round Foldry takes the whole corpus, and the peer a share. Taking turns gives both sides
# the same machine, whose speed may drift.
ROUNDS = 9


@contextlib.contextmanager
def serving(
    scratch: Path, *flags: harness.Argument, env: Mapping[str, str] | None = None
) -> Iterator[harness.Server]:
    server = harness.Server(scratch / "server.log", *flags, env=env)
    try:
        yield server
    finally:
        server.stop()


def _peer_seconds(scratch: Path, cores: int, share: int) -> float:
    """One spirv-opt process a module, as a build runs them. One that refuses is timed too."""
    optimiser = [str(khronos.path("spirv-opt")), "--skip-validation", *corpus.PEER_PASSES]
    command = ["xargs", "-0", f"-P{cores}", "-I{}", *optimiser, "{}", "-o", str(scratch / "{}")]
    names = "\0".join(module.name for module in corpus.modules()[share::ROUNDS]).encode()
    with on_cores(cores):
        return seconds_of(lambda: subprocess.run(command, input=names, cwd=corpus.FOLDER))


def _compile_seconds(scratch: Path, *flags: harness.Argument) -> float:
    modules = corpus.modules()
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        return seconds_of(lambda: harness.foldry("compile", "-o", folder, *flags, *modules))


def _beside_peer(name: str, ours: float, peer: float, target: float) -> Figure:
    detail = f"{duration(ours)} beside {duration(peer)} for one spirv-opt process a module"
    return Figure(name, peer / ours, detail, at_least=target, charted=True)


def batch(scratch: Path) -> Iterator[Figure]:
    with on_cores(1):
        rounds = [
            (_compile_seconds(scratch, "--no-cache", "-j", 1), _peer_seconds(scratch, 1, share))
            for share in range(ROUNDS)
        ]
    ours, peer = zip(*rounds, strict=True)
    yield _beside_peer("Command line, one core", statistics.mean(ours), sum(peer), 30)


def workers(scratch: Path) -> Iterator[Figure]:
    def cold_batch(count: int) -> float:
        with on_cores(2), serving(scratch, "--workers", count) as server:
            return _compile_seconds(scratch, *server.flags)

    rounds = [(cold_batch(1), cold_batch(2), _peer_seconds(scratch, 2, n)) for n in range(ROUNDS)]
    one, two, peer_share = map(statistics.mean, zip(*rounds, strict=True))
    yield _beside_peer("Cold batch by a server, two cores", two, ROUNDS * peer_share, 25)
    count = len(corpus.modules())
    detail = f"{count / two:,.0f} modules a second beside {count / one:,.0f}"
    yield Figure("Two workers beside one", one / two, detail)


def memory(scratch: Path) -> Iterator[Figure]:
    """Each ratio is a fresh worker's peak over its allowance: 20 times the module, plus 16 MiB."""

    def peak_share(modules: list[Path]) -> tuple[float, str]:
        with serving(scratch, "--workers", 1) as server:
            harness.foldry("compile", "-o", scratch, *server.flags, *modules)
            (worker,) = server.workers()
            peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{worker}/status").read_text())
        assert peak
        used, size = int(peak[1]) * 1024, max(module.stat().st_size for module in modules)
        return used / (20 * size + 16 * 2**20), f"{mebibytes(used)} for {mebibytes(size)}"

    share, detail = peak_share(corpus.modules())
    yield Figure("Worker's peak, whole corpus", share, f"{detail}, its largest", at_most=1)
    path = scratch / "input" / "shape.spv"
    path.parent.mkdir()
    for shape in shapes.ALL:
        path.write_bytes(shapes.module(shape, 100))
        yield Figure(
            f"Worker's peak, 100 times the {shape.__name__}", *peak_share([path]), at_most=1
        )
