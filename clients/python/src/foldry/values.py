"""The expressions of a kernel graph, made with Python's operators."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeAlias

from foldry._scalars import Type, is_float, to_bits, wire_type
from foldry.v1 import graph_pb2

Operand: TypeAlias = "Value | bool | int | float"

_COMPARISONS = ("eq", "ne", "lt", "le")


def node(op: str, **fields: Any) -> graph_pb2.GraphNode:
    return graph_pb2.GraphNode(op=f"OPCODE_{op.upper()}", **fields)


def const(value: float, type: Type) -> Value:
    """A constant. Numbers beside a value become constants of its type without this."""
    return Value("const", type, bits=to_bits(type, value))


def coerce(operand: Operand, type: Type, lanes: int = 1) -> Value:
    value = operand if isinstance(operand, Value) else const(operand, type)
    if value.type != type or value.lanes not in (1, lanes):
        wanted = type if lanes == 1 else f"{type}x{lanes}"
        raise TypeError(f"{value!r} stands where {wanted} is needed; types never mix, so use .cast")
    return value if value.lanes == lanes else Value("splat", type, lanes, [value])


def _unify(operands: Sequence[Operand]) -> list[Value]:
    values = [operand for operand in operands if isinstance(operand, Value)]
    if not values:
        raise TypeError("the type of plain numbers is unknown; write one as foldry.const(1, 'f32')")
    lanes = max(value.lanes for value in values)
    return [coerce(operand, values[0].type, lanes) for operand in operands]


def apply(op: str, *operands: Operand) -> Value:
    """Any lane-by-lane operation whose operands share a type, by its mnemonic."""
    values = _unify(operands)
    return Value(op, "bool" if op in _COMPARISONS else values[0].type, values[0].lanes, values)


def vector(*lanes: Operand) -> Value:
    """A vector of these scalars."""
    first, *others = _unify(lanes)
    result = coerce(first, first.type, len(lanes))
    for lane, value in enumerate(others, 1):
        result = Value("insert", first.type, len(lanes), [result, value], lane=lane)
    return result


def _unary(op: str) -> Callable[[Value], Value]:
    return lambda a: apply(op, a)


def _binary(op: str) -> Callable[[Value, Operand], Value]:
    return lambda a, b: apply(op, a, b)


def _swapped(op: str) -> Callable[[Value, Operand], Value]:
    return lambda a, b: apply(op, b, a)


def _floor_divmod(*operands: Operand) -> tuple[Value, Value]:
    a, b = _unify(operands)
    if a.type[0] not in "iu":
        raise TypeError(f"// and % take integers, not {a.type}")
    quotient, remainder = a.div(b), a.rem(b)
    if a.type[0] == "u":
        return quotient, remainder
    rounded_up = (remainder != 0) & ((a < 0) != (b < 0))
    return rounded_up.select(quotient - 1, quotient), rounded_up.select(remainder + b, remainder)


def _true_divide(*operands: Operand) -> Value:
    a, b = _unify(operands)
    if not is_float(a.type):
        raise TypeError(f"/ takes floats, not {a.type}; use // to round down or .div to truncate")
    return a.div(b)


class Value:
    """A scalar or a short vector that a kernel computes."""

    __array_ufunc__ = None  # NumPy's scalars then leave the operator to us.

    def __init__(
        self, op: str, type: Type, lanes: int = 1, operands: Sequence[Value] = (), **fields: Any
    ) -> None:
        self.type, self.lanes, self.operands = type, lanes, operands
        self.node = node(op, type=wire_type(type), lanes=lanes, **fields)
        # The graph of a scalar or a field, or the kernel of a statement's result.
        self.owner: object = None

    def __repr__(self) -> str:
        return f"<Value {self.type}{f'x{self.lanes}' if self.lanes > 1 else ''}>"

    def __bool__(self) -> NoReturn:
        raise TypeError("a value is known only when the kernel runs; use Graph.when, .select or &")

    __add__, __radd__ = _binary("add"), _swapped("add")
    __sub__, __rsub__ = _binary("sub"), _swapped("sub")
    __mul__, __rmul__ = _binary("mul"), _swapped("mul")
    __pow__, __rpow__ = _binary("pow"), _swapped("pow")
    __and__, __rand__ = _binary("and"), _swapped("and")
    __or__, __ror__ = _binary("or"), _swapped("or")
    __xor__, __rxor__ = _binary("xor"), _swapped("xor")
    __lshift__, __rlshift__ = _binary("shl"), _swapped("shl")
    __rshift__, __rrshift__ = _binary("shr"), _swapped("shr")
    __lt__, __gt__ = _binary("lt"), _swapped("lt")
    __le__, __ge__ = _binary("le"), _swapped("le")
    __neg__, __abs__, __invert__ = _unary("neg"), _unary("abs"), _unary("not")
    min, max = _binary("min"), _binary("max")
    div, rem = _binary("div"), _binary("rem")  # These truncate, as in C.
    floor, ceil, trunc, round = _unary("floor"), _unary("ceil"), _unary("trunc"), _unary("round")
    exp, exp2, log, log2 = _unary("exp"), _unary("exp2"), _unary("log"), _unary("log2")
    sin, cos, tan, tanh = _unary("sin"), _unary("cos"), _unary("tan"), _unary("tanh")
    sqrt, popcount = _unary("sqrt"), _unary("popcount")

    def __eq__(self, other: Operand) -> Value:  # type: ignore[override]
        return apply("eq", self, other)

    def __ne__(self, other: Operand) -> Value:  # type: ignore[override]
        return apply("ne", self, other)

    __hash__ = object.__hash__

    def __truediv__(self, other: Operand) -> Value:
        return _true_divide(self, other)

    def __rtruediv__(self, other: Operand) -> Value:
        return _true_divide(other, self)

    def __floordiv__(self, other: Operand) -> Value:
        return _floor_divmod(self, other)[0]

    def __rfloordiv__(self, other: Operand) -> Value:
        return _floor_divmod(other, self)[0]

    def __mod__(self, other: Operand) -> Value:
        return _floor_divmod(self, other)[1]

    def __rmod__(self, other: Operand) -> Value:
        return _floor_divmod(other, self)[1]

    def __getitem__(self, lane: int) -> Value:
        if not 0 <= lane < self.lanes:
            raise IndexError(f"{self!r} has no lane {lane}")
        return self if self.lanes == 1 else Value("extract", self.type, 1, [self], lane=lane)

    def fma(self, factor: Operand, addend: Operand) -> Value:
        return apply("fma", self, factor, addend)

    def select(self, if_true: Operand, if_false: Operand) -> Value:
        """Chooses by this bool. Both alternatives are computed."""
        a, b = _unify([if_true, if_false])
        lanes = max(self.lanes, a.lanes)
        operands = [coerce(self, "bool", lanes), coerce(a, a.type, lanes), coerce(b, a.type, lanes)]
        return Value("select", a.type, lanes, operands)

    def cast(self, type: Type) -> Value:
        return self if type == self.type else Value("cast", type, self.lanes, [self])

    def bitcast(self, type: Type) -> Value:
        return self if type == self.type else Value("bitcast", type, self.lanes, [self])
