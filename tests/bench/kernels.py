"""The section that times the example graphs as C, beside code that was written by hand."""

import ctypes
import functools
import statistics
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import foldry
import numpy as np
from threadpoolctl import threadpool_limits

from tests.bench.measure import Figure, duration, seconds_of
from tests.e2e.harness import Server
from tests.support.khronos import ROOT

COMPILERS = ("gcc", "clang")
ROUNDS = 21
CHAIN_LENGTH = 2**25 - 3
MATRIX_SIDE = 512

CHAIN_BY_HAND = """
void chain(const float* restrict x, float* restrict y, long count) {
  for (long i = 0; i < count; ++i) {
    const float shifted = x[i] * 2 + 1;
    y[i] = shifted * shifted;
  }
}
"""


def medians(*calls: Callable[[], object]) -> list[float]:
    rounds = [[seconds_of(call) for call in calls] for _ in range(ROUNDS)]
    return [statistics.median(seconds) for seconds in zip(*rounds, strict=True)]


def chain(client: foldry.Client, compiler: str, scratch: Path) -> Iterator[Figure]:
    library = scratch / f"{compiler}.so"
    flags = ["-O3", "-march=native", "-ffp-contract=off", "-shared", "-fPIC", "-x", "c", "-"]
    subprocess.run([compiler, *flags, "-o", library], input=CHAIN_BY_HAND, text=True, check=True)
    by_hand = ctypes.CDLL(str(library)).chain
    by_hand.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_long]
    fused, apart = (
        foldry.load(client.compile_native(ROOT / "examples/chain.kg", fuse=fuse), threads=1)
        for fuse in (True, False)
    )
    x = np.random.default_rng(0).standard_normal(CHAIN_LENGTH, "float32")
    for kernel in (fused, apart):
        kernel(x, y := np.zeros_like(x))
        np.testing.assert_array_equal(y, np.square(x * 2 + 1))
    ours, theirs, unfused = medians(
        lambda: fused(x, y),
        lambda: by_hand(x.ctypes.data, y.ctypes.data, x.size),
        lambda: apart(x, y),
    )
    yield Figure(
        f"The fused chain's time, {compiler}",
        ours / theirs,
        f"{duration(ours)} beside {duration(theirs)} by hand; {duration(unfused)} unfused",
        at_most=1.1,
    )


def matmul(client: foldry.Client, compiler: str) -> Iterator[Figure]:
    sizes = dict.fromkeys("mnk", MATRIX_SIDE)
    a, b, c = np.random.default_rng(0).standard_normal((3, MATRIX_SIDE, MATRIX_SIDE), "float32")
    for label, bind in (("any size", {}), ("sizes bound", sizes)):
        result = client.compile_native(ROOT / "examples/matmul.kg", bind=bind)
        kernel = foldry.load(result, threads=1)
        kernel(a, b, c, **sizes)
        np.testing.assert_allclose(c, a @ b, atol=1e-3)
        with threadpool_limits(1):
            ours, theirs = medians(functools.partial(kernel, a, b, c, **sizes), lambda: a @ b)
        yield Figure(
            f"matmul.kg's time, {label}, {compiler}",
            ours / theirs,
            f"{duration(ours)} beside NumPy's {duration(theirs)}",
        )


def kernels(scratch: Path) -> Iterator[Figure]:
    for compiler in COMPILERS:
        server = Server(scratch / f"{compiler}.log", env={"FOLDRY_C_COMPILER": compiler})
        try:
            with foldry.Client(server.address) as client:
                yield from chain(client, compiler, scratch)
                yield from matmul(client, compiler)
        finally:
            server.stop()
