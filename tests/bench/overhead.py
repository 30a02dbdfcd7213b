"""The processor time that a server and its client spend on a job, beside another release's.

./dev run python -m tests.bench.overhead PATH/TO/OTHER/foldry
"""

import argparse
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the foldry program of the other release")
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    programs = {"this": harness.FOLDRY, "other": arguments.other.resolve()}
    # Taking turns gives both sides the same machine, whose speed may drift.
    rounds = [[cold_batch(path) for path in programs.values()] for _ in range(arguments.rounds)]
    for name, batches in zip(programs, zip(*rounds, strict=True), strict=True):
        server, client, workers = map(statistics.median, zip(*batches, strict=True))
        print(
            f"{name:6}server {duration(server)}, client {duration(client)}, "
            f"workers {duration(workers)}"
        )
    ratios = [sum(this[:2]) / sum(other[:2]) for this, other in rounds]
    print(
        f"server and client: {statistics.median(ratios):.2f} of the other's time, "
        f"from {min(ratios):.2f} to {max(ratios):.2f}"
    )


if __name__ == "__main__":
    main()
