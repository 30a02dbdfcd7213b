"""Tensor programs, each with the NumPy code that it must agree with.

Inputs come from `Data`, so one program serves the tests at a small scale and the benchmark at a
large one.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tinygrad import Tensor, Variable, dtypes

Function = Callable[..., Any]


class Data:
    """Seeded inputs. `n` and `m` are sizes that grow with the scale; `odd` never divides evenly."""

    def __init__(self, scale: int = 1) -> None:
        self.random = np.random.default_rng(7)
        self.n, self.m, self.odd = 16 * scale, 32 * scale, 12 * scale + 1

    def floats(self, *shape: int, dtype: str = "float32", low: float = -2, high: float = 2) -> Any:
        return self.random.uniform(low, high, shape).astype(dtype)

    def ints(self, *shape: int, dtype: Any = "int32", low: Any = None, high: Any = None) -> Any:
        limits = np.iinfo(dtype)
        low, high = limits.min if low is None else low, limits.max if high is None else high
        return self.random.integers(low, high, shape, dtype=dtype, endpoint=True)

    def divisors(self, *shape: int, dtype: str = "int32") -> Any:
        return self.ints(*shape, dtype=dtype, low=2, high=9) * self.random.choice(
            np.array([-1, 1], dtype), shape
        )

    def bools(self, *shape: int) -> Any:
        return self.random.random(shape) < 0.5


@dataclass(frozen=True)
class Program:
    inputs: Function
    tinygrad: Function
    numpy: Function

    def tensor(self, arrays: list[Any], device: str) -> Tensor:
        result: Tensor = self.tinygrad(*(Tensor(array, device=device) for array in arrays))
        return result.contiguous()


PROGRAMS: dict[str, Program] = {}


def program(name: str, inputs: Function, tinygrad: Function, numpy: Function | None = None) -> None:
    """Without `numpy`, the two libraries spell the program alike."""
    assert name not in PROGRAMS
    PROGRAMS[name] = Program(inputs, tinygrad, numpy or tinygrad)


def matrix(d: Data) -> list[Any]:
    return [d.floats(d.n, d.m)]


def two_matrices(d: Data) -> list[Any]:
    return [d.floats(d.n, d.m), d.floats(d.n, d.m)]


def positive(d: Data) -> list[Any]:
    return [d.floats(d.n, d.odd, low=0.01, high=9.0)]


# Element-wise operations on each type. The integers span their whole range, so they wrap.

for name in ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"):
    program(
        f"elementwise_{name}",
        lambda d, name=name: [d.ints(d.n, d.odd, dtype=name) for _ in range(2)],
        lambda a, b: (a < b).where(a * b + a, (a ^ b) - (a >> 3)) | (b << 2 & a),
        lambda a, b: np.where(a < b, a * b + a, (a ^ b) - (a >> 3)) | (b << 2 & a),
    )
for name in ("float16", "float32", "float64"):
    program(
        f"elementwise_{name}",
        lambda d, name=name: [d.floats(d.n, d.m, dtype=name, low=0.5) for _ in range(2)],
        lambda a, b: (a < b).where(a * b + a, a / b + b.sqrt()),
        lambda a, b: np.where(a < b, a * b + a, a / b + np.sqrt(b)),
    )
program(
    "elementwise_bool",
    lambda d: [d.bools(d.n, d.odd) for _ in range(3)],
    lambda a, b, c: ((a & ~b) | (b ^ c)) != (a < c),
)
program(
    "elementwise_bfloat16",
    lambda d: [d.ints(d.n, d.m, low=-11, high=11).astype("float32") for _ in range(2)],
    lambda a, b: (a.cast(dtypes.bfloat16).contiguous() * b.cast(dtypes.bfloat16)).float(),
    lambda a, b: a * b,
)
program("exp", matrix, Tensor.exp, np.exp)
program("exp_float64", lambda d: [d.floats(d.n, d.odd, dtype="float64")], Tensor.exp, np.exp)
program("log", positive, Tensor.log, np.log)
program("sin", positive, Tensor.sin, np.sin)
program("tanh", matrix, Tensor.tanh, np.tanh)
program("sigmoid", matrix, Tensor.sigmoid, lambda a: 1 / (1 + np.exp(-a)))
program("power", positive, lambda a: a ** (a * 0.25))
program(
    "rounding",
    lambda d: [d.floats(d.n, d.odd, low=-50, high=50)],
    lambda a: a.floor() + a.ceil() * 3 - a.trunc().abs(),
    lambda a: np.floor(a) + np.ceil(a) * 3 - np.abs(np.trunc(a)),
)
program(
    "nan_and_infinity",
    lambda d: [d.random.choice(np.array([np.nan, np.inf, -np.inf, 0, 1], "f"), (d.n, d.m))],
    lambda a: a.isnan().where(7.0, a.isinf().where(-a, float("-inf"))),
    lambda a: np.where(np.isnan(a), 7.0, np.where(np.isinf(a), -a, -np.inf)),
)
program(
    "cast_float_to_integers",
    lambda d: [d.floats(d.n, d.odd, low=-120, high=120)],
    lambda a: a.cast("int8").cast("int64") * a.abs().cast("uint16") + a.cast("bool"),
    lambda a: a.astype("int8").astype("int64") * np.abs(a).astype("uint16") + a.astype("bool"),
)
program(
    "cast_integers_to_floats",
    lambda d: [d.ints(d.n, d.odd, dtype="uint64"), d.ints(d.n, d.odd, dtype="int8")],
    lambda a, b: a.cast("float64") * b.cast("float16").cast("float64"),
    lambda a, b: a.astype("float64") * b.astype("float64"),
)
program(
    "bitcast",
    matrix,
    lambda a: ((a * 2).bitcast("uint32") & 0x7FFF0000).bitcast("float32"),
    lambda a: ((a * 2).view("uint32") & 0x7FFF0000).view("float32"),
)

# Broadcasting, views and padding.

program("broadcast_row", lambda d: [d.floats(d.n, d.m), d.floats(d.m)], lambda a, b: a + b)
program("broadcast_outer", lambda d: [d.floats(d.odd, 1), d.floats(1, d.m)], lambda a, b: a * b)
program(
    "broadcast_3d",
    lambda d: [d.floats(3, 1, d.m), d.floats(d.odd, 1)],
    lambda a, b: a - b,
)
program("transpose", matrix, lambda a: a.T + 1)
program(
    "permute_and_reshape",
    lambda d: [d.floats(3, d.odd, d.n)],
    lambda a: a.permute(2, 0, 1).reshape(-1, 6) * 2,
    lambda a: a.transpose(2, 0, 1).reshape(-1, 6) * 2,
)
program("strided_slice", matrix, lambda a: a[1::3, 2:-1:2] * 2)
program("flip", matrix, lambda a: a[::-1, ::-1] + a)
program(
    "pad_with_value",
    matrix,
    lambda a: a.pad(((1, 2), (3, 0)), value=-1.5),
    lambda a: np.pad(a, ((1, 2), (3, 0)), constant_values=-1.5),
)
program(
    "pad_by_reflection",
    lambda d: [d.floats(1, d.n, d.odd)],
    lambda a: a.pad((2, 3), mode="reflect"),
    lambda a: np.pad(a, ((0, 0), (0, 0), (2, 3)), mode="reflect"),
)
program("concatenate", two_matrices, lambda a, b: a.cat(b, dim=1), lambda *ab: np.hstack(ab))
program("roll", matrix, lambda a: a.roll(5, 1), lambda a: np.roll(a, 5, 1))
program("upper_triangle", matrix, lambda a: a.triu(1), lambda a: np.triu(a, 1))

# Integer division of negative numbers.

for name in ("int8", "int32", "int64"):
    program(
        f"floor_division_{name}",
        lambda d, name=name: [d.ints(d.n, d.odd, dtype=name), d.divisors(d.n, d.odd, dtype=name)],
        lambda a, b: a // b,
    )


def dividends(d: Data) -> list[Any]:
    return [d.ints(d.n, d.odd, low=-1000, high=1000), d.divisors(d.n, d.odd)]


program("floor_modulo", dividends, lambda a, b: a % b)
program(
    "truncating_division",
    dividends,
    lambda a, b: a.div(b, rounding_mode="trunc"),
    lambda a, b: np.trunc(a / b).astype("int32"),
)
program("division_by_constants", dividends, lambda a, b: a // 7 + a % -5 + b // 4 + a // -3)

# Reductions, arg-max and prefix sums.

program("sum_all", matrix, lambda a: (a * a).sum())
program("sum_rows", matrix, lambda a: a.sum(1))
program("sum_columns", lambda d: [d.floats(d.m, d.odd)], lambda a: a.sum(0))
program(
    "sum_int8",
    lambda d: [d.ints(d.n, d.m, dtype="int8")],
    lambda a: a.sum(1),
    lambda a: a.sum(1, dtype="int32"),
)
program("max_rows", matrix, lambda a: a.max(1))
program("min_int64", lambda d: [d.ints(d.n, d.m, dtype="int64")], lambda a: a.min(0))
program("product", lambda d: [d.floats(d.n * d.n, 8)], lambda a: a.prod(1))
program("variance", matrix, lambda a: a.var(1), lambda a: a.var(1, ddof=1))
program("any", matrix, lambda a: (a > 1.9).any(1))
program("argmax", matrix, lambda a: a.argmax(1), lambda a: a.argmax(1).astype("int32"))
program(
    "argmin_with_ties",
    lambda d: [d.ints(d.n, d.m, low=-3, high=3)],
    lambda a: a.argmin(),
    lambda a: a.argmin().astype("int32"),
)
program("prefix_sum", lambda d: [d.floats(4, d.m)], lambda a: a.cumsum(1))
program(
    "long_prefix_sum",
    lambda d: [d.ints(600 + d.m, low=-99, high=99)],
    lambda a: a.cumsum(0),
    lambda a: a.cumsum(0, dtype="int32"),
)

# Products, convolution, pooling, softmax and attention.


def windows(a: Any, size: int, step: int = 1) -> Any:
    return sliding_window_view(a, (size, size), axis=(2, 3))[:, :, ::step, ::step]


def softmax(a: Any) -> Any:
    powers = np.exp(a - a.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def causal_attention(q: Any, k: Any, v: Any) -> Any:
    scores = q @ k.swapaxes(-1, -2) / np.float32(q.shape[-1] ** 0.5)
    return softmax(np.where(np.tri(q.shape[-2], dtype=bool), scores, -np.inf)) @ v


def images(d: Data) -> list[Any]:
    return [d.floats(1, 4, d.n, d.n)]


program("matmul", lambda d: [d.floats(d.n, d.m), d.floats(d.m, d.n)], lambda a, b: a @ b)
program("matmul_odd", lambda d: [d.floats(d.odd, d.odd)], lambda a: a @ a.T)
program("matrix_vector", lambda d: [d.floats(d.m), d.floats(d.m, d.m)], lambda a, b: a @ b)
program(
    "matmul_batched",
    lambda d: [d.floats(3, d.n, 8), d.floats(3, 8, d.n)],
    lambda a, b: a @ b,
)
program("matmul_int32", lambda d: [d.ints(d.n, d.n), d.ints(d.n, d.n)], lambda a, b: a @ b)
program(
    "matmul_float16",
    lambda d: [d.floats(d.n, d.n, dtype="float16", low=0) for _ in range(2)],
    lambda a, b: a @ b,
)
program(
    "convolution_padded",
    lambda d: [*images(d), d.floats(2, 4, 3, 3)],
    lambda a, w: a.conv2d(w, padding=1),
    lambda a, w: np.einsum(
        "nchwij,ocij->nohw", windows(np.pad(a, ((0, 0), (0, 0), (1, 1), (1, 1))), 3), w
    ),
)
program(
    "convolution_depthwise_strided",
    lambda d: [*images(d), d.floats(4, 1, 3, 3)],
    lambda a, w: a.conv2d(w, groups=4, stride=2),
    lambda a, w: np.einsum("nchwij,cij->nchw", windows(a, 3, 2), w[:, 0]),
)
program("max_pool", images, lambda a: a.max_pool2d(2), lambda a: windows(a, 2, 2).max((4, 5)))
program(
    "average_pool",
    images,
    lambda a: a.avg_pool2d(3, stride=1),
    lambda a: windows(a, 3).mean((4, 5)),
)
program("softmax", matrix, Tensor.softmax, softmax)
program(
    "layer_norm",
    matrix,
    Tensor.layernorm,
    lambda a: (a - a.mean(1, keepdims=True)) / np.sqrt(a.var(1, keepdims=True) + 1e-5),
)
program(
    "attention",
    lambda d: [d.floats(1, 2, d.n, 8) for _ in range(3)],
    lambda q, k, v: q.scaled_dot_product_attention(k, v, is_causal=True),
    causal_attention,
)
program(
    "gradient",
    two_matrices,
    lambda a, b: (a * b).relu().sum().gradient(a)[0],
    lambda a, b: np.where(a * b > 0, b, 0),
)

# Gather.

program(
    "gather",
    lambda d: [d.floats(d.n, d.m), d.ints(d.n, 5, low=0, high=d.m - 1)],
    lambda a, i: a.gather(1, i),
    lambda a, i: np.take_along_axis(a, i, 1),
)
program(
    "rows_by_index",
    lambda d: [d.floats(d.n, d.m), d.ints(d.odd, low=-d.n, high=d.n - 1)],
    lambda a, i: a[i],
)

# Random numbers.


def seeded_uniform(like: Any) -> Any:
    Tensor.manual_seed(1234)
    return Tensor.rand(*like.shape, device=like.device)


def threefry(key: Any, x0: Any, x1: Any) -> Any:
    """Threefry-2x32 with 20 rounds, from Salmon et al., "Parallel Random Numbers" (2011)."""
    keys = [key[0], key[1], key[0] ^ key[1] ^ 0x1BD11BDA]
    x0, x1 = x0 + np.uint32(keys[0]), x1 + np.uint32(keys[1])
    for step in range(20):
        turn = (13, 15, 26, 6, 17, 29, 16, 24)[step % 8]
        x0 = x0 + x1
        x1 = (x1 << turn | x1 >> (32 - turn)) ^ x0
        if step % 4 == 3:
            injection = step // 4 + 1
            x0 = x0 + np.uint32(keys[injection % 3])
            x1 = x1 + np.uint32(keys[(injection + 1) % 3]) + np.uint32(injection)
    return x0, x1


def expected_uniform(like: Any) -> Any:
    """tinygrad's key for its first device, then its use of the counters and of the bits."""
    key = [int.from_bytes(hashlib.sha256(bytes(4)).digest()[-4:], "big"), 1234]
    zero = np.zeros(1, "uint32")
    key = [int(word[0]) for word in threefry(key, zero, zero)]
    counters = np.arange(like.size, dtype="uint32")
    bits = np.concatenate(threefry(key, *np.split(counters, 2)))
    return ((bits >> 9 | 0x3F800000).view("float32") - 1).reshape(like.shape)


program("random_uniform", matrix, seeded_uniform, expected_uniform)

# Symbolic sizes.


def first_rows(a: Any, count: int) -> Any:
    return a[: Variable("rows", 1, a.shape[0]).bind(count)]


program(
    "symbolic_sum",
    matrix,
    lambda a: first_rows(a, a.shape[0] - 5).sum(0),
    lambda a: a[:-5].sum(0),
)
program(
    "symbolic_launch",
    matrix,
    lambda a: (first_rows(a, a.shape[0] - 3) * 2).contiguous().max(0),
    lambda a: (a[:-3] * 2).max(0),
)
