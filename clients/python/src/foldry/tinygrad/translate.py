"""Turns the operations of one kernel that tinygrad has lowered into a graph, one for one."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

from tinygrad.dtype import AddrSpace, DType, dtypes, truncate
from tinygrad.uop import Ops
from tinygrad.uop.ops import UOp

from foldry._scalars import Type
from foldry.errors import FoldryError
from foldry.graph import Buffer, Graph
from foldry.tinygrad.loops import parallel_loops
from foldry.values import Operand, Value, apply, const, vector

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
    dtypes.float32: "f32",
    dtypes.float64: "f64",
}

# tinygrad rewrites its other arithmetic in terms of these.
MNEMONICS = {
    Ops.NEG: "neg",
    Ops.SQRT: "sqrt",
    Ops.TRUNC: "trunc",
    Ops.EXP2: "exp2",
    Ops.LOG2: "log2",
    Ops.SIN: "sin",
    Ops.ADD: "add",
    Ops.SUB: "sub",
    Ops.MUL: "mul",
    Ops.FDIV: "div",
    Ops.CDIV: "div",
    Ops.CMOD: "rem",
    Ops.AND: "and",
    Ops.OR: "or",
    Ops.XOR: "xor",
    Ops.SHL: "shl",
    Ops.SHR: "shr",
    Ops.CMPLT: "lt",
    Ops.CMPEQ: "eq",
    Ops.CMPNE: "ne",
}

# The graph has no arithmetic on bool.
_BOOL_MNEMONICS = MNEMONICS | {Ops.ADD: "or", Ops.MUL: "and"}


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


class _Address(NamedTuple):
    buffer: Buffer
    offset: Value


class _Translator:
    def __init__(self, name: str, axes: Sequence[UOp]) -> None:
        self.graph = Graph(name)
        self.axes = axes
        self.values: dict[UOp, Value] = {}
        self.buffers: dict[UOp, Buffer] = {}
        self.addresses: dict[UOp, _Address] = {}
        self.scopes: list[ExitStack] = []

    def launch_value(self, uop: UOp) -> Value:
        """A launch size comes before all statements, wherever tinygrad has listed it."""
        for needed in uop.toposort():
            self.visit(needed)
        return self.values[uop]

    def visit(self, uop: UOp) -> None:
        if uop not in self.values and (value := self._translate(uop)) is not None:
            self.values[uop] = value

    def _translate(self, uop: UOp) -> Value | None:
        graph, op, src = self.graph, uop.op, uop.src
        match op:
            case Ops.CONST | Ops.NOOP | Ops.GROUP | Ops.SINK:
                pass  # A constant gets its type from the CAST around it.
            case Ops.STACK if not src:
                pass  # The shape of a scalar.
            case Ops.CAST if src[0].op is Ops.CONST:
                number = uop.dtype.const(src[0].val)
                return const(truncate[uop.dtype](number), _type(uop))
            case Ops.PARAM if uop.addrspace is AddrSpace.ALU:
                name = scalar_name(uop.arg.slot, uop.arg.name)
                if not dtypes.is_int(uop.dtype):
                    return graph.scalar(name, _type(uop))
                return graph.scalar(name, _type(uop), min=int(uop.vmin), max=int(uop.vmax))
            case Ops.PARAM:
                # With the size known, most checks of indices fold away.
                slot, shape = uop.arg.slot, [uop.max_numel()]
                self.buffers[uop] = graph.buffer(f"data{slot}", _type(uop), shape=shape, slot=slot)
            case Ops.BUFFER:
                declare = graph.shared if uop.addrspace is AddrSpace.LOCAL else graph.private
                self.buffers[uop] = declare(_type(uop), uop.max_numel())
            case Ops.AFTER if src[0] in self.buffers:  # The list's order already honours it.
                self.buffers[uop] = self.buffers[src[0]]
            case Ops.AFTER if src[0] in self.addresses:
                self.addresses[uop] = self.addresses[src[0]]
            case Ops.AFTER:
                return self.values.get(src[0])
            case Ops.SPECIAL:
                ids = {"g": graph.group_id, "l": graph.local_id, "i": graph.group_id}
                return ids[uop.arg[0]](int(uop.arg[-1]))
            case Ops.INDEX | Ops.SHRINK if src[0] in self.buffers:
                if op is Ops.INDEX and len(src) != 2:
                    raise _unsupported(uop, "of an image")
                self.addresses[uop] = _Address(self.buffers[src[0]], self.values[src[1]])
            case Ops.INDEX if src[0] in self.values and src[1].vmin == src[1].vmax:
                return self.values[src[0]][int(src[1].vmin)]
            case Ops.LOAD if src[0] in self.addresses:
                buffer, index = self.addresses[src[0]]
                if len(src) == 1:
                    return buffer.load(index, lanes=uop.max_numel())
                otherwise, gate = self.values[src[1]], self.values[src[2]]
                return buffer.load(index, lanes=uop.max_numel(), where=gate, otherwise=otherwise)
            case Ops.STORE if src[0] in self.addresses:
                buffer, index = self.addresses[src[0]]
                buffer.store(index, self.values[src[1]])
            case Ops.RANGE if uop.dtype != dtypes.void:
                self.scopes.append(ExitStack())
                if uop in self.axes:
                    return graph.group_id(self.axes.index(uop)).cast(_type(uop))
                return self.scopes[-1].enter_context(graph.loop(self.values[src[0]]))
            case Ops.IF:
                self.scopes.append(ExitStack())
                self.scopes[-1].enter_context(graph.when(self.values[src[0]]))
            case Ops.END | Ops.ENDIF if len(src) < 3:
                self.scopes.pop().close()
            case Ops.BARRIER:
                graph.barrier()
            case _ if all(source in self.values for source in src):
                return self._arithmetic(uop, [self.values[source] for source in src])
            case _:
                raise _unsupported(uop, f"of {', '.join(str(source.op) for source in src)}")
        return None

    def _arithmetic(self, uop: UOp, operands: list[Value]) -> Value:
        match uop.op:
            case Ops.CAST:
                return operands[0].cast(_type(uop))
            case Ops.BITCAST:
                return operands[0].bitcast(_type(uop))
            case Ops.WHERE:
                return operands[0].select(operands[1], operands[2])
            case Ops.MULACC if dtypes.is_float(uop.dtype):
                return operands[0].fma(operands[1], operands[2])
            case Ops.STACK:
                return vector(*operands)
            case Ops.SHL | Ops.SHR:  # The count may have another type.
                return apply(MNEMONICS[uop.op], operands[0], operands[1].cast(_type(uop)))
            case op if op in MNEMONICS:
                return apply(
                    (_BOOL_MNEMONICS if _type(uop) == "bool" else MNEMONICS)[op], *operands
                )
        raise _unsupported(uop)


def translate(uops: Sequence[UOp]) -> Graph:
    """Takes the linear list that tinygrad gives to a renderer."""
    sink = uops[-1]
    axes = parallel_loops(uops)
    translator = _Translator(sink.arg.function_name if sink.arg else "main", axes)
    groups: list[Operand] = [1, 1, 1]
    for axis, loop in enumerate(axes):
        groups[axis] = translator.launch_value(loop.src[0]).cast("i32")
    group_size = [1, 1, 1]
    for uop in uops:
        if uop.op is Ops.SPECIAL:
            axis, size = int(uop.arg[-1]), uop.src[0]
            if uop.arg[0] != "l":
                groups[axis] = translator.launch_value(size)
            elif size.vmin == size.vmax:
                group_size[axis] = int(size.vmax)
            else:
                raise _unsupported(uop, "with a symbolic workgroup size")
    with translator.graph.kernel(groups, group_size):
        for uop in uops:
            translator.visit(uop)
    return translator.graph
