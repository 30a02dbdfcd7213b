"""Evaluates the nodes of a signature's launch, as docs/graph-operations.md defines them.

A value is a list of lanes. Each operation is done on Python's numbers, and then wrapped or rounded.
"""

import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from foldry._scalars import TYPE_NAMES, Type, from_bits, is_float, to_bits, width
from foldry.v1.graph_pb2 import GraphNode, Opcode
from foldry.vulkan._inputs import Inputs


def _quotient(a: int, b: int) -> int:
    return math.trunc(Fraction(a, b)) if b else 0


def _extreme(choose: Callable[..., float]) -> Callable[[float, float], float]:
    return lambda *pair: choose(
        (x for x in pair if not math.isnan(x)),
        key=lambda x: (x, math.copysign(1, x)),
        default=math.nan,
    )


def _fma(a: float, b: float, c: float) -> float | Fraction:
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    return Fraction(a) * Fraction(b) + Fraction(c) or a * b + c  # A Fraction has no -0.


_ANY_TYPE: dict[str, Callable[..., Any]] = {
    name: getattr(operator, name)
    for name in ("neg", "abs", "add", "sub", "mul", "eq", "ne", "lt", "le")
}
_INTEGERS: dict[str, Callable[..., Any]] = _ANY_TYPE | {
    "not": operator.invert,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "div": _quotient,
    "rem": lambda a, b: a - _quotient(a, b) * b,
    "min": min,
    "max": max,
}
_IN_NUMPY = ("floor", "ceil", "trunc", "sqrt", "exp", "exp2", "log", "log2", "sin", "cos", "tan")
_FLOATS: dict[str, Callable[..., Any]] = (
    _ANY_TYPE
    | {name: getattr(np, name) for name in _IN_NUMPY}
    | {"tanh": np.tanh, "round": np.rint, "div": np.divide, "pow": np.power}
    | {"min": _extreme(min), "max": _extreme(max), "fma": _fma}
)


def _to_double(type: Type, exact: Fraction) -> float:
    """For a narrower type it rounds to odd, so that the second rounding sees no false tie."""
    try:
        near = float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf
    if type == "f64" or near == exact or to_bits("f64", near) & 1:
        return near
    return math.nextafter(near, math.inf if exact > near else -math.inf)


def _fitted(type: Type, value: Any) -> Any:
    if not is_float(type):
        return from_bits(type, int(value) & (1 << width(type)) - 1)
    if isinstance(value, int | Fraction):
        value = _to_double(type, Fraction(value))
    return from_bits(type, to_bits(type, value))


def _cast(type: Type, value: Any) -> Any:
    if type == "bool":
        return value != 0
    if is_float(type) or isinstance(value, int):
        return value
    least = -(1 << width(type) - 1) if type[0] == "i" else 0
    return 0 if math.isnan(value) else min(max(value, least), least + (1 << width(type)) - 1)


def _lane(name: str, source: Type, result: Type, *operands: Any) -> Any:
    match name, operands:
        case "cast", (a,):
            return _cast(result, a)
        case "bitcast", (a,):
            return from_bits(result, to_bits(source, a))
        case "select", (condition, a, b):
            return a if condition else b
        case "popcount", (a,):
            return to_bits(source, a).bit_count()
        case "shl", (a, b):
            return a << b % width(source)
        case "shr", (a, b):
            return a >> b % width(source)
    return (_FLOATS if is_float(source) else _INTEGERS)[name](*operands)


def counts(nodes: Sequence[GraphNode], inputs: Inputs) -> list[int]:
    """The operands of the last node, which is a LAUNCH. A negative one is 0."""
    values: list[list[Any]] = []
    with np.errstate(all="ignore"):
        for node in nodes[:-1]:
            name, type = Opcode.Name(node.op).removeprefix("OPCODE_").lower(), TYPE_NAMES[node.type]
            operands, lanes = [values[operand] for operand in node.operands], max(node.lanes, 1)
            if not operands:
                value = [from_bits(type, node.bits if name == "const" else inputs.bits(node))]
            elif name == "splat":
                value = operands[0] * lanes
            elif name == "extract":
                value = [operands[0][node.lane]]
            elif name == "insert":
                value = [*operands[0][: node.lane], *operands[1], *operands[0][node.lane + 1 :]]
            else:
                source = TYPE_NAMES[nodes[node.operands[0]].type]
                # A select's condition may have one lane for all.
                rows = zip(*(each * (lanes // len(each)) for each in operands), strict=True)
                value = [_fitted(type, _lane(name, source, type, *row)) for row in rows]
            values.append(value)
    return [max(values[operand][0], 0) for operand in nodes[-1].operands]
