"""What a server with 64 cores would meet, shown with workers that only wait.

Two cores cannot run such a server at its speed. But no number of cores gets one batch past its
busiest thread, so that thread's time for a job gives the ceiling.
"""

import contextlib
import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tests.bench import corpus
from tests.bench.batches import serving
from tests.bench.measure import Figure, duration, program, thread_seconds
from tests.e2e import harness

WORKERS = 64
# Enough to keep the workers ahead of all that two cores can do.
BRIEF_JOB = 200e-6
# So long that two cores can keep up with the workers.
LONG_JOB = 20e-3


@dataclass(frozen=True)
class Batch:
    """Its seconds for each job."""

    elapsed: float
    client_thread: float
    server_thread: float


def _run(server: harness.Server, jobs: int, *arguments: harness.Argument) -> Batch:
    before, start = thread_seconds(server.process.pid), time.perf_counter()
    command = [harness.FOLDRY, "compile", *server.flags, "-j", WORKERS, *arguments]
    with subprocess.Popen(list(map(str, command)), env=harness.environment()) as client:
        # The times of its first thread can be read until it is reaped.
        os.waitid(os.P_PID, client.pid, os.WEXITED | os.WNOWAIT)
        elapsed, first_thread = time.perf_counter() - start, thread_seconds(client.pid)[client.pid]
    assert client.returncode == 0
    after = thread_seconds(server.process.pid)
    busiest = max(seconds - before.get(thread, 0) for thread, seconds in after.items())
    return Batch(elapsed / jobs, first_thread / jobs, busiest / jobs)


@contextlib.contextmanager
def _large_server(scratch: Path, job_seconds: float) -> Iterator[harness.Server]:
    flags = "--worker-program", program("waiting_worker"), "-j", WORKERS, "--rpc-threads", 1
    with serving(scratch, *flags, env={"FOLDRY_BENCH_WAIT": f"{job_seconds * 1e6:.0f}"}) as server:
        yield server


def _ceiling(name: str, batch: Batch) -> Figure:
    slowest = max(batch.client_thread, batch.server_thread)
    detail = (
        f"{1 / slowest:,.0f} jobs a second, from {duration(batch.client_thread)} a job in the "
        f"client's thread and {duration(batch.server_thread)} in the server's; "
        f"{1 / batch.elapsed:,.0f} reached here"
    )
    return Figure(f"{name}: ceiling beside what two cores reach", batch.elapsed / slowest, detail)


def ceiling(scratch: Path) -> Iterator[Figure]:
    modules = corpus.modules()
    with _large_server(scratch, LONG_JOB) as server:
        variants = "--bind", "p.x=1,2,3,4"
        batch = _run(server, 4 * len(modules), *variants, "-o", scratch / "long", *modules)
    detail = f"{1 / batch.elapsed:,.0f} jobs of 20 ms a second beside {WORKERS / LONG_JOB:,.0f}"
    yield Figure("Share of 64 workers kept busy", LONG_JOB / WORKERS / batch.elapsed, detail)

    with _large_server(scratch, BRIEF_JOB) as server:
        for name in "Cold batch", "Warm batch":
            yield _ceiling(name, _run(server, len(modules), "-o", scratch / name, *modules))
