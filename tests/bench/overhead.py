"""The processor time that a server and its client spend on a job, beside another release's.

./dev run python -m tests.bench.overhead PATH/TO/OTHER/foldry
"""

import argparse
import mmap
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from tests.bench import corpus
from tests.bench.measure import duration, thread_seconds
from tests.e2e import harness


def _seconds_of(pid: int) -> float:
    return sum(thread_seconds(pid).values())


def _make_memory_resident() -> None:
    """Touches more memory than a batch needs, and frees it again.

    A virtual machine may hand its free pages back to the host. To get them again then takes many
    times as long as the page faults themselves, in some rounds and not in others.
    """
    with mmap.mmap(-1, 300 << 20, flags=mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        for page in range(0, len(memory), mmap.PAGESIZE):
            memory[page] = 1


def cold_batch(program: Path) -> tuple[float, float, float]:
    """The seconds a job of the server, the client and the workers, for the whole corpus."""
    modules = corpus.modules()
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        server = harness.Server(Path(scratch, "log"), "--workers", 2, program=program)
        try:
            before = _seconds_of(server.process.pid)
            command = [program, "compile", "-o", scratch, *server.flags, *modules]
            client = subprocess.Popen(list(map(str, command)), env=harness.environment())
            _, status, usage = os.wait4(client.pid, 0)
            assert status == 0
            seconds = (
                _seconds_of(server.process.pid) - before,
                usage.ru_utime + usage.ru_stime,
                sum(map(_seconds_of, server.workers())),
            )
        finally:
            server.stop()
    return seconds[0] / len(modules), seconds[1] / len(modules), seconds[2] / len(modules)


def compare(other: Path, count: int, *, is_resident: bool) -> None:
    def batch(program: Path) -> tuple[float, float, float]:
        if is_resident:
            _make_memory_resident()
        return cold_batch(program)

    programs = {"this": harness.FOLDRY, "other": other}
    # Taking turns gives both sides the same machine, whose speed may drift.
    rounds = [[batch(path) for path in programs.values()] for _ in range(count)]
    print("With free memory touched before each batch:" if is_resident else "Without that:")
    for name, batches in zip(programs, zip(*rounds, strict=True), strict=True):
        server, client, workers = map(statistics.median, zip(*batches, strict=True))
        print(
            f"  {name:6}server {duration(server)}, client {duration(client)}, "
            f"workers {duration(workers)}"
        )
    ratios = [sum(this[:2]) / sum(other[:2]) for this, other in rounds]
    print(
        f"  server and client: {statistics.median(ratios):.2f} of the other's time, "
        f"from {min(ratios):.2f} to {max(ratios):.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the foldry program of the other release")
    parser.add_argument("--rounds", type=int, default=31)
    arguments = parser.parse_args()
    for is_resident in True, False:
        compare(arguments.other.resolve(), arguments.rounds, is_resident=is_resident)


if __name__ == "__main__":
    main()
