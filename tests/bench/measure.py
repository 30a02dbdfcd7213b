"""What the sections share: figures, the programs under test, and timing."""

import contextlib
import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.support import khronos

OUTPUT = khronos.ROOT / "build/bench"


@dataclass(frozen=True)
class Figure:
    """A ratio between two things that were measured in one run."""

    name: str
    ratio: float
    detail: str  # both sides of the ratio, in their own units
    at_least: float | None = None
    at_most: float | None = None
    charted: bool = False  # only for speeds as multiples of spirv-opt's
    peer: str | None = None  # the tool that a speed in the README is a multiple of, if not charted


def program(name: str) -> Path:
    return OUTPUT / "bin" / name


def json_from(*command: str | Path) -> Any:
    return json.loads(subprocess.check_output(command))


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def thread_seconds(pid: int) -> dict[int, float]:
    """The processor time of each of a process's threads so far, by its id."""
    return {
        int(thread.name): int((thread / "schedstat").read_text().split()[0]) / 1e9
        for thread in Path(f"/proc/{pid}/task").iterdir()
    }


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def mebibytes(size: float) -> str:
    return f"{size / 2**20:.3g} MiB"


@contextlib.contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Confines this thread, and all that it starts, to some of its cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
