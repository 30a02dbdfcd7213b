"""The launch sizes that Python evaluates, against the same expressions in generated C."""

import itertools
import math

import numpy as np
import pytest
from foldry._scalars import is_float, to_bits, width
from foldry.vulkan._inputs import Inputs
from foldry.vulkan._launch import counts

TYPES = ["i8", "u16", "i32", "u64", "i64", "f16", "bf16", "f32", "f64"]
COMPARISONS = ["eq", "ne", "lt", "le"]


def expressions(type):
    """Each is a result's type, and lines that make %r."""
    unary, binary = ["neg", "abs"], ["add", "sub", "mul", "div", "min", "max"]
    if is_float(type):
        unary += ["floor", "ceil", "trunc", "round", "sqrt"]
        yield type, "%r = fma @a, @b, @a"
    else:
        unary += ["not", "popcount"]
        binary += ["rem", "and", "or", "xor", "shl", "shr"]
    yield from ((type, f"%r = {op} @a") for op in unary)
    yield from ((type, f"%r = {op} @a, @b") for op in binary)
    yield from (("u8", f"%c = {op} @a, @b\n%r = cast u8 %c") for op in COMPARISONS)
    yield from ((to, f"%r = cast {to} @a") for to in TYPES)
    yield type, "%c = cast bool @a\n%d = not %c\n%r = select %d, @a, @b"
    yield (
        type,
        f"%v = splat {type}x2 @a\n%w = insert 1 %v, @b\n%s = sub %v, %w\n%c = lt @a, @b\n"
        "%t = select %c, %s, %w\n%r = extract 1 %t",
    )


def in_thirds(type, lines):
    """Splits the bits of %r, with one pattern for all NaNs, into the i32s %x, %y and %z."""
    lines += f"\n%nan = ne %r, %r\n%raw = bitcast u{width(type)} %r\n%bits = select %nan, 1, %raw"
    lines += "\n%wide = cast u64 %bits\n"
    for third, name in enumerate("xyz"):
        lines += f"%s{name} = shr %wide, {22 * third}\n%m{name} = and %s{name}, {2**22 - 1}\n"
        lines += f"%{name} = cast i32 %m{name}\n"
    return lines


def edges(type):
    if is_float(type):
        return [0.0, -0.0, 1, -2.5, 0.1, 2049.00000001, 3e9, 1e308, math.inf, -math.inf, math.nan]
    least = -(2 ** (width(type) - 1)) if type[0] == "i" else 0
    most = least + 2 ** width(type) - 1
    return [0, 1, 7, 65, least, most, most // 2 + most // 512 + 3, -1 if least else 2]


@pytest.mark.parametrize("type", ["i8", "u64", "i64", "f16", "bf16", "f32", "f64"])
def test_exact_operations(compiled, load, type):
    cases = [in_thirds(*case) for case in expressions(type)]
    head = f"buffer @out i32 slot 0 rank 1\nscalar @a {type}\nscalar @b {type}\n"
    launching = (f"kernel k{n}\n{case}launch %x, %y, %z\nend\n" for n, case in enumerate(cases))
    signature = compiled(head + "".join(launching)).signature.graph
    storing = (
        f"kernel k{n}\n{case}"
        + "".join(f"store @out, {3 * n + at}, %{name}\n" for at, name in enumerate("xyz"))
        + "end\n"
        for n, case in enumerate(cases)
    )
    in_c = load(head + "".join(storing), emit="c", abi="dlpack")
    out = np.zeros(3 * len(cases), np.int32)
    values = edges(type)
    for a, b in itertools.product(values, values[1::2]):
        in_c(out, a=a, b=b)
        inputs = Inputs(signature, [], [to_bits(type, a), to_bits(type, b)])
        for case, dispatch, third in zip(
            cases, signature.dispatches, out.reshape(-1, 3), strict=True
        ):
            assert counts(dispatch.launch, inputs) == third.tolist(), (a, b, case)


@pytest.mark.parametrize("op", ["exp", "exp2", "log", "log2", "sin", "cos", "tan", "tanh", "pow"])
def test_approximate_operations(compiled, op):
    operands = "@a, @a" if op == "pow" else "@a"
    graph = (
        f"scalar @a f32\nkernel k\n%r = {op} {operands}\n%large = mul %r, 1000\n"
        "%x = cast i32 %large\nlaunch %x\nend"
    )
    signature = compiled(graph).signature.graph
    expected = 1.25**1.25 if op == "pow" else 2**1.25 if op == "exp2" else getattr(math, op)(1.25)
    inputs = Inputs(signature, [], [to_bits("f32", 1.25)])
    assert counts(signature.dispatches[0].launch, inputs) == [int(expected * 1000), 1, 1]
