"""The graph's scalar types by name, and numbers as their bits."""

import math
import operator
import struct
from fractions import Fraction
from typing import Literal, SupportsFloat, SupportsIndex, get_args

from foldry.v1 import graph_pb2

Type = Literal[
    "bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "f32", "f64", "bf16"
]

WIRE_TYPES: dict[Type, graph_pb2.ScalarType] = {
    name: getattr(graph_pb2, f"SCALAR_TYPE_{name.upper()}") for name in get_args(Type)
}
TYPE_NAMES = {number: name for name, number in WIRE_TYPES.items()}

_FLOAT_FORMATS = {"f16": "<e", "f32": "<f", "f64": "<d"}


def wire_type(type: Type) -> graph_pb2.ScalarType:
    if type not in WIRE_TYPES:
        raise ValueError(f"unknown type {type!r}; the types are {', '.join(WIRE_TYPES)}")
    return WIRE_TYPES[type]


def width(type: Type) -> int:
    return 1 if type == "bool" else int(type.lstrip("iubf"))


def is_float(type: Type) -> bool:
    return type == "bf16" or type in _FLOAT_FORMATS


def _bfloat_bits(value: SupportsFloat) -> int:
    """Rounds once, to nearest even. Going through f32 would round twice."""
    if not isinstance(value, SupportsFloat):
        raise TypeError(f"{value!r} is not a number")
    near = float(value)
    if math.isfinite(near):
        exact = Fraction(operator.index(value) if isinstance(value, SupportsIndex) else near)
        step = Fraction(2) ** max(math.frexp(near)[1] - 8, -133)
        near = math.copysign(min(abs(round(exact / step) * step), Fraction(2**128)), near)
    return 0x7FC0 if math.isnan(near) else to_int64("f32", near) >> 16


def to_int64(type: Type, value: SupportsFloat) -> int:
    """The number as generated C takes it: an integer's value or a float's bits, in 64 bits."""
    if type == "bf16":
        return _bfloat_bits(value)
    if type in _FLOAT_FORMATS:
        try:
            packed = struct.pack(_FLOAT_FORMATS[type], value)
        except OverflowError:
            packed = struct.pack(_FLOAT_FORMATS[type], math.copysign(math.inf, value))
        except struct.error:
            raise TypeError(f"{value!r} is not a number") from None
        number = int.from_bytes(packed, "little")
    else:
        if type == "bool" and value in (0, 1):
            return int(bool(value))
        try:
            number = operator.index(value)  # type: ignore[arg-type]
        except TypeError:
            raise TypeError(f"{value!r} is not an integer, which {type} needs") from None
        least = -(1 << width(type) - 1) if type[0] == "i" else 0
        if not least <= number < least + (1 << width(type)):
            raise OverflowError(f"{number} does not fit {type}")
    return number - (1 << 64) if number >= 1 << 63 else number


def to_bits(type: Type, value: SupportsFloat) -> int:
    return to_int64(type, value) & ((1 << width(type)) - 1)


def from_bits(type: Type, bits: int) -> int | float:
    if type == "bf16":
        return from_bits("f32", bits << 16)
    if type in _FLOAT_FORMATS:
        return float(
            struct.unpack(_FLOAT_FORMATS[type], bits.to_bytes(width(type) // 8, "little"))[0]
        )
    return bits - (bits >> width(type) - 1 << width(type)) if type[0] == "i" else bits
