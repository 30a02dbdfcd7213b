"""Runs the workgroups of loaded graphs on a pool of threads, which all of them share."""

import ctypes
import functools
import os
from collections.abc import Callable, Sequence
from typing import Any

# By number of threads: a parallel-for and its pool. Every library has the code of one, and the
# first that is loaded lends it to the rest.
_pools: dict[int, tuple[ctypes.c_void_p, ctypes.c_void_p]] = {}


def _count(threads: int | None) -> int:
    chosen = os.environ.get("FOLDRY_THREADS") if threads is None else str(threads)
    if not chosen:
        has_affinity = hasattr(os, "sched_getaffinity")
        return len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    if not chosen.isdecimal() or not 1 <= int(chosen) <= 1024:
        setting = "FOLDRY_THREADS" if threads is None else "threads"
        raise ValueError(f"{setting} is {chosen!r}; give a whole number from 1 to 1024")
    return int(chosen)


def _pool(library: ctypes.CDLL, threads: int) -> tuple[ctypes.c_void_p, ctypes.c_void_p]:
    if threads not in _pools:
        library.fy_pool_create.restype = ctypes.c_void_p
        if not (pool := library.fy_pool_create(threads)):
            raise MemoryError("no memory for a pool of threads")
        parallel_for = ctypes.cast(library.fy_pool_for, ctypes.c_void_p)
        _pools.setdefault(threads, (parallel_for, ctypes.c_void_p(pool)))
    return _pools[threads]


def entry_point(
    library: ctypes.CDLL, name: str, argtypes: Sequence[Any], threads: int | None = None
) -> Callable[..., int]:
    """The graph's C function. Without `threads` it uses FOLDRY_THREADS, or else every core."""
    count = _count(threads)
    # The C of an older server has no pool.
    if count == 1 or not hasattr(library, "fy_pool_for"):
        function = library[name]
        function.argtypes = argtypes
        return function
    function = library[f"parallel_{name}"]
    function.argtypes = [ctypes.c_void_p, ctypes.c_void_p, *argtypes]
    return functools.partial(function, *_pool(library, count))
