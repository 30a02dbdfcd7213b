"""Turns the operations of one kernel that tinygrad has lowered into a graph, one for one."""

from collections.abc import Sequence
from typing import Any

from tinygrad.dtype import AddrSpace, DType, dtypes, truncate
from tinygrad.uop import Ops
from tinygrad.uop.ops import UOp

from foldry._scalars import WIRE_TYPES, Type, to_bits, to_int64
from foldry.errors import FoldryError
from foldry.graph import Graph
from foldry.tinygrad.loops import parallel_loops
from foldry.v1 import graph_pb2 as pb

TYPES: dict[DType, Type] = {
    dtypes.bool: "bool",
    dtypes.int8: "i8",
    dtypes.int16: "i16",
    dtypes.int32: "i32",
    dtypes.int64: "i64",
    dtypes.uint8: "u8",
    dtypes.uint16: "u16",
    dtypes.uint32: "u32",
    dtypes.uint64: "u64",
    dtypes.float16: "f16",
    dtypes.bfloat16: "bf16",
    dtypes.float32: "f32",
    dtypes.float64: "f64",
}

# tinygrad rewrites its other arithmetic in terms of these. That includes the sine, since a graph's
# loses its precision for large angles on Vulkan.
OPCODES = {
    Ops.NEG: pb.OPCODE_NEG,
    Ops.SQRT: pb.OPCODE_SQRT,
    Ops.TRUNC: pb.OPCODE_TRUNC,
    Ops.EXP2: pb.OPCODE_EXP2,
    Ops.LOG2: pb.OPCODE_LOG2,
    Ops.ADD: pb.OPCODE_ADD,
    Ops.SUB: pb.OPCODE_SUB,
    Ops.MUL: pb.OPCODE_MUL,
    Ops.FDIV: pb.OPCODE_DIV,
    Ops.CDIV: pb.OPCODE_DIV,
    Ops.CMOD: pb.OPCODE_REM,
    Ops.AND: pb.OPCODE_AND,
    Ops.OR: pb.OPCODE_OR,
    Ops.XOR: pb.OPCODE_XOR,
    Ops.SHL: pb.OPCODE_SHL,
    Ops.SHR: pb.OPCODE_SHR,
    Ops.CMPLT: pb.OPCODE_LT,
    Ops.CMPEQ: pb.OPCODE_EQ,
    Ops.CMPNE: pb.OPCODE_NE,
}
_LANE_BY_LANE = OPCODES | {Ops.WHERE: pb.OPCODE_SELECT, Ops.MULACC: pb.OPCODE_FMA}
# The graph has no arithmetic on bool.
_ON_BOOLS = _LANE_BY_LANE | {Ops.ADD: pb.OPCODE_OR, Ops.MUL: pb.OPCODE_AND}
_SHIFTS = (Ops.SHL, Ops.SHR)


class UnsupportedOperationError(FoldryError, NotImplementedError):
    """A tinygrad operation has no counterpart in a graph."""


def _unsupported(uop: UOp, detail: str = "") -> UnsupportedOperationError:
    what = f"{uop.op} {detail}".strip()
    return UnsupportedOperationError(f"the FOLDRY device cannot translate {what}")


def _type(uop: UOp) -> Type:
    if uop.dtype not in TYPES:
        raise _unsupported(uop, f"of type {uop.dtype}")
    return TYPES[uop.dtype]


def scalar_name(slot: int, name: str | None) -> str:
    """Unique, and never a buffer's name."""
    return f"arg{slot}_{name or ''}"


class _Translator:
    """Writes the message itself, which is three times as fast as through `foldry.Value`.

    A value is the index of its node. Foldry infers the types that are left out.
    """

    def __init__(self, name: str, axes: Sequence[UOp]) -> None:
        self.graph = pb.Graph.FromString(Graph(name).SerializeToString())
        self.kernel = self.graph.kernels.add(name="kernel0")
        self._add = self.kernel.nodes.add
        self._axes = axes
        self._lanes: list[int] = []  # of each node
        self._values: dict[UOp, int] = {}
        self._buffers: dict[UOp, int] = {}
        self._addresses: dict[UOp, tuple[int, int]] = {}  # a buffer and an index
        self._open_scopes: list[bool] = []  # false for a loop that has become an axis
        self._handlers = {
            **dict.fromkeys(_LANE_BY_LANE, self._lane_by_lane),
            **dict.fromkeys((Ops.CAST, Ops.BITCAST), self._convert),
            **dict.fromkeys((Ops.INDEX, Ops.SHRINK), self._index),
            **dict.fromkeys((Ops.LOAD, Ops.STORE), self._access),
            **dict.fromkeys((Ops.PARAM, Ops.BUFFER), self._declare),
            # A constant gets its type from the CAST around it.
            **dict.fromkeys((Ops.CONST, Ops.NOOP, Ops.GROUP, Ops.SINK), lambda _: None),
            Ops.STACK: self._stack,
            Ops.AFTER: self._after,
        }

    def visit(self, uop: UOp) -> None:
        if uop in self._values:
            return
        try:
            value = self._handlers.get(uop.op, self._control)(uop)
        except KeyError:  # A source is not of the kind that the operation usually has.
            raise _unsupported(uop, f"of {', '.join(str(s.op) for s in uop.src)}") from None
        if value is not None:
            self._values[uop] = value

    def launch(self, counts: Sequence[UOp | None]) -> None:
        """It comes before all statements, wherever tinygrad has listed its counts."""
        operands = []
        for count in counts:
            for needed in count.toposort() if count is not None else ():
                self.visit(needed)
            value = self._constant("i32", 1) if count is None else self._values[count]
            operands.append(self._typed(pb.OPCODE_CAST, "i32", 1, value))
        self._node(pb.OPCODE_LAUNCH, operands)

    def _node(
        self, op: pb.Opcode, operands: Sequence[int] = (), has: int = 1, **fields: Any
    ) -> int:
        """`has` is the number of lanes that its value has."""
        self._add(op=op, operands=operands, **fields)
        self._lanes.append(has)
        return len(self._lanes) - 1

    def _wire_type(self, type: Type) -> pb.ScalarType:
        if type == "bf16":
            self.graph.version = 2
        return WIRE_TYPES[type]

    def _typed(self, op: pb.Opcode, type: Type, lanes: int, *operands: int, **fields: Any) -> int:
        return self._node(op, operands, lanes, type=self._wire_type(type), lanes=lanes, **fields)

    def _constant(self, type: Type, number: float) -> int:
        return self._typed(pb.OPCODE_CONST, type, 1, bits=to_bits(type, number))

    def _with_lanes(self, value: int, type: Type, lanes: int) -> int:
        if self._lanes[value] == lanes:
            return value
        return self._typed(pb.OPCODE_SPLAT, type, lanes, value)

    def _lane_by_lane(self, uop: UOp) -> int:
        operands = [self._values[source] for source in uop.src]
        types = [source.dtype for source in uop.src]
        if uop.op in _SHIFTS:  # The count may have another type.
            types[1], count = types[0], operands[1]
            operands[1] = self._typed(pb.OPCODE_CAST, _type(uop), self._lanes[count], count)
        lanes = max(map(self._lanes.__getitem__, operands))
        if lanes > 1:
            pairs = zip(operands, types, strict=True)
            operands = [self._with_lanes(value, TYPES[type], lanes) for value, type in pairs]
        opcodes = _ON_BOOLS if types[-1] is dtypes.bool else _LANE_BY_LANE
        return self._node(opcodes[uop.op], operands, lanes)

    def _convert(self, uop: UOp) -> int:
        source = uop.src[0]
        if uop.op is Ops.CAST and source.op is Ops.CONST:
            return self._constant(_type(uop), truncate[uop.dtype](uop.dtype.const(source.val)))
        op, value = (
            pb.OPCODE_CAST if uop.op is Ops.CAST else pb.OPCODE_BITCAST,
            self._values[source],
        )
        return self._typed(op, _type(uop), self._lanes[value], value)

    def _stack(self, uop: UOp) -> int | None:
        if not uop.src:
            return None  # The shape of a scalar.
        first, *others = (self._values[source] for source in uop.src)
        vector = self._with_lanes(first, _type(uop), len(uop.src))
        for lane, value in enumerate(others, 1):
            vector = self._node(pb.OPCODE_INSERT, (vector, value), len(uop.src), lane=lane)
        return vector

    def _index(self, uop: UOp) -> int | None:
        base, at = uop.src[:2]
        if base in self._buffers:
            if uop.op is Ops.INDEX and len(uop.src) != 2:
                raise _unsupported(uop, "of an image")
            self._addresses[uop] = self._buffers[base], self._values[at]
            return None
        vector = self._values[base]
        if uop.op is Ops.SHRINK or at.vmin != at.vmax:
            raise _unsupported(uop, "of a vector")
        if self._lanes[vector] == 1:
            return vector
        return self._node(pb.OPCODE_EXTRACT, (vector,), lane=int(at.vmin))

    def _access(self, uop: UOp) -> int | None:
        buffer, index = self._addresses[uop.src[0]]
        others = [self._values[source] for source in uop.src[1:]]
        if uop.op is Ops.STORE:
            self._node(pb.OPCODE_STORE, (index, others[0]), buffer=buffer)
            return None
        type, lanes = _type(uop), 1 if uop.src[0].op is Ops.INDEX else uop.max_numel()
        if others:
            others = [others[1], self._with_lanes(others[0], type, lanes)]
        return self._typed(pb.OPCODE_LOAD, type, lanes, index, *others, buffer=buffer)

    def _declare(self, uop: UOp) -> int | None:
        type = _type(uop)
        if uop.op is Ops.PARAM and uop.addrspace is AddrSpace.ALU:
            name = scalar_name(uop.arg.slot, uop.arg.name)
            scalar = self.graph.scalars.add(name=name, type=self._wire_type(type))
            if dtypes.is_int(uop.dtype):
                scalar.min, scalar.max = (
                    to_int64(type, int(uop.vmin)),
                    to_int64(type, int(uop.vmax)),
                )
            return self._node(pb.OPCODE_SCALAR, scalar=len(self.graph.scalars) - 1)
        self._buffers[uop] = len(self.graph.buffers)
        buffer = self.graph.buffers.add(type=self._wire_type(type))
        if uop.op is Ops.PARAM:
            buffer.name, buffer.space = f"data{uop.arg.slot}", pb.MEMORY_SPACE_ARGUMENT
            buffer.slot, buffer.rank = uop.arg.slot, 1
            # With the size known, most checks of indices fold away.
            buffer.bound.add(field=pb.BUFFER_FIELD_EXTENT, value=uop.max_numel())
            buffer.bound.add(field=pb.BUFFER_FIELD_STRIDE, value=1)
        else:
            is_shared = uop.addrspace is AddrSpace.LOCAL
            buffer.space = pb.MEMORY_SPACE_WORKGROUP if is_shared else pb.MEMORY_SPACE_PRIVATE
            buffer.name, buffer.size = f"local#{self._buffers[uop]}", uop.max_numel()
        return None

    def _after(self, uop: UOp) -> int | None:
        """The list's order already honours it."""
        source = uop.src[0]
        if source in self._buffers:
            self._buffers[uop] = self._buffers[source]
        if source in self._addresses:
            self._addresses[uop] = self._addresses[source]
        return self._values.get(source)

    def _control(self, uop: UOp) -> int | None:
        match uop.op:
            case Ops.SPECIAL:
                op = pb.OPCODE_LOCAL_ID if uop.arg[0] == "l" else pb.OPCODE_WORKGROUP_ID
                return self._node(op, dimension=int(uop.arg[-1]))
            case Ops.RANGE if uop in self._axes:
                self._open_scopes.append(False)
                id = self._node(pb.OPCODE_WORKGROUP_ID, dimension=self._axes.index(uop))
                return self._typed(pb.OPCODE_CAST, _type(uop), 1, id)
            case Ops.RANGE if uop.dtype != dtypes.void:
                self._open_scopes.append(True)
                return self._node(pb.OPCODE_LOOP, (self._values[uop.src[0]],))
            case Ops.IF:
                self._open_scopes.append(True)
                self._node(pb.OPCODE_IF, (self._values[uop.src[0]],))
            case Ops.END | Ops.ENDIF if len(uop.src) < 3:
                if self._open_scopes.pop():
                    self._node(pb.OPCODE_END)
            case Ops.BARRIER:
                self._node(pb.OPCODE_BARRIER)
            case _:
                raise _unsupported(uop)
        return None


def translate(uops: Sequence[UOp]) -> pb.Graph:
    """Takes the linear list that tinygrad gives to a renderer."""
    sink = uops[-1]
    axes = parallel_loops(uops)
    counts: list[UOp | None] = [*(loop.src[0] for loop in axes), None, None, None][:3]
    group_size = [1, 1, 1]
    for uop in uops:
        if uop.op is Ops.SPECIAL:
            axis, size = int(uop.arg[-1]), uop.src[0]
            if uop.arg[0] != "l":
                counts[axis] = size
            elif size.vmin == size.vmax:
                group_size[axis] = int(size.vmax)
            else:
                raise _unsupported(uop, "with a symbolic workgroup size")
    translator = _Translator(sink.arg.function_name if sink.arg else "main", axes)
    translator.kernel.workgroup_size.extend(group_size)
    translator.launch(counts)
    for uop in uops:
        translator.visit(uop)
    return translator.graph
