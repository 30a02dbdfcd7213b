"""A builder of kernel graphs: buffers, scalars, kernels and statements."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Iterator, MutableSequence, Sequence
from contextlib import contextmanager
from typing import Any, Literal

from foldry._scalars import Type, to_int64, wire_type
from foldry.v1 import graph_pb2
from foldry.values import Operand, Value, coerce, const, node

_MAGIC = 0x42474B46


def _integer(operand: Operand) -> Value:
    return operand if isinstance(operand, Value) else const(operand, "i32")


def _gate(where: Operand | None) -> list[Value]:
    return [] if where is None else [coerce(where, "bool")]


class _Kernel:
    """Lists each value of a kernel, or of a temporary's size, before its first user."""

    def __init__(self, graph: Graph, nodes: MutableSequence[graph_pb2.GraphNode]) -> None:
        self._graph, self._nodes = graph, nodes
        self._positions: dict[Value, int] = {}

    def statement(self, message: graph_pb2.GraphNode, operands: Sequence[Value] = ()) -> None:
        stack = list(reversed(operands))
        while stack:
            value = stack[-1]
            if value in self._positions:
                stack.pop()
            elif value.owner not in (None, self._graph):
                raise ValueError(f"{value!r} belongs to another kernel or graph")
            elif missing := [
                operand for operand in value.operands if operand not in self._positions
            ]:
                stack += reversed(missing)
            else:
                self._positions[stack.pop()] = self._append(value.node, value.operands)
        self._append(message, operands)

    def launch(self, counts: Sequence[Operand]) -> None:
        self.statement(node("launch"), [coerce(count, "i32") for count in [*counts, 1, 1, 1][:3]])

    def define(self, value: Value) -> Value:
        """Makes a value a statement, which takes effect here and not where it is used."""
        self.statement(value.node, value.operands)
        self._positions[value], value.owner = len(self._nodes) - 1, self
        return value

    def _append(self, message: graph_pb2.GraphNode, operands: Sequence[Value]) -> int:
        self._graph._note_type(message.type)
        self._nodes.append(message)
        self._nodes[-1].operands.extend(self._positions[operand] for operand in operands)
        return len(self._nodes) - 1


class Buffer:
    """An array. `buffer[i, j]` counts from element 0 in each dimension and follows the strides."""

    __iter__ = None  # Or Python would iterate by indexing, without end.

    def __init__(
        self, graph: Graph, type: Type, shape: Sequence[Operand] = (), **fields: Any
    ) -> None:
        self.type, self._graph, self._index = type, graph, len(graph._message.buffers)
        self._message = graph._message.buffers.add(type=wire_type(type), **fields)
        self._shape = shape
        graph._note_type(self._message.type)

    @property
    def shape(self) -> tuple[Value, ...]:
        if self._message.space != graph_pb2.MEMORY_SPACE_ARGUMENT:
            return tuple(coerce(extent, "i32") for extent in self._shape)
        return self._fields(graph_pb2.BUFFER_FIELD_EXTENT)

    @property
    def strides(self) -> tuple[Value, ...]:
        """In elements."""
        if self._message.space != graph_pb2.MEMORY_SPACE_ARGUMENT:
            inner_first = itertools.accumulate(reversed(self.shape[1:]), operator.mul)
            return (*reversed(list(inner_first)), const(1, "i32"))
        return self._fields(graph_pb2.BUFFER_FIELD_STRIDE)

    @property
    def mins(self) -> tuple[Value, ...]:
        """An argument's coordinates of element 0: Halide's min, and 0 for DLPack."""
        return self._fields(graph_pb2.BUFFER_FIELD_MIN)

    def offset(self, *position: Operand) -> Value:
        """The index of an element, in the type of the position's values."""
        strides = self.strides
        if len(position) != len(strides):
            raise IndexError(
                f"{self._message.name} takes {len(strides)} indices, not {len(position)}"
            )
        type: Type = next((at.type for at in position if isinstance(at, Value)), "i32")
        terms = [stride.cast(type) * at for stride, at in zip(strides, position, strict=True)]
        return functools.reduce(operator.add, terms) if terms else const(0, type)

    def __getitem__(self, position: Operand | tuple[Operand, ...]) -> Value:
        return self.load(self.offset(*position if isinstance(position, tuple) else [position]))

    def __setitem__(self, position: Operand | tuple[Operand, ...], value: Operand) -> None:
        self.store(self.offset(*position if isinstance(position, tuple) else [position]), value)

    def load(
        self,
        index: Operand,
        *,
        lanes: int = 1,
        where: Operand | None = None,
        otherwise: Operand = 0,
    ) -> Value:
        """Reads consecutive elements at a flat index. Unless `where` holds, nothing is touched."""
        operands = [_integer(index), *_gate(where)]
        if where is not None:
            operands.append(coerce(otherwise, self.type, lanes))
        return self._graph._kernel.define(
            Value("load", self.type, lanes, operands, buffer=self._index)
        )

    def store(self, index: Operand, value: Operand, *, where: Operand | None = None) -> None:
        value = coerce(value, self.type, value.lanes if isinstance(value, Value) else 1)
        operands = [_integer(index), value, *_gate(where)]
        self._graph._kernel.statement(node("store", buffer=self._index), operands)

    def atomic(
        self,
        op: Literal["add", "min", "max", "and", "or", "xor", "exchange", "compare_exchange"],
        index: Operand,
        *values: Operand,
        where: Operand | None = None,
    ) -> Value:
        """Changes the element at a flat index, and returns what it held."""
        operands = [_integer(index), *(coerce(value, self.type) for value in values), *_gate(where)]
        return self._graph._kernel.define(
            Value(f"atomic_{op}", self.type, 1, operands, buffer=self._index)
        )

    def _fields(self, field: graph_pb2.BufferField) -> tuple[Value, ...]:
        return tuple(
            self._graph._own(Value("field", "i32", buffer=self._index, field=field, dimension=d))
            for d in range(self._message.rank)
        )


class Graph:
    """A kernel graph under construction. Client.compile takes it as a source."""

    def __init__(self, name: str = "main") -> None:
        self._message = graph_pb2.Graph(magic=_MAGIC, version=1, name=name)
        self._open_kernel: _Kernel | None = None
        self._next_slot = 0

    def SerializeToString(self) -> bytes:
        """The bytes of a .kgb file."""
        if self._open_kernel:
            raise RuntimeError("a kernel is still open; leave its `with` block first")
        return self._message.SerializeToString(deterministic=True)

    def buffer(
        self,
        name: str,
        type: Type,
        rank: int = 1,
        *,
        shape: Sequence[int] | None = None,
        slot: int | None = None,
    ) -> Buffer:
        """An array that the caller passes. Slots follow the order of these calls unless given.

        `shape`, in place of `rank`, promises a dense array of these extents in C order.
        """
        slot = self._next_slot if slot is None else slot
        self._next_slot = max(self._next_slot, slot + 1)
        bound = []
        if shape is not None:
            rank = len(shape)
            for d, extent in enumerate(shape):
                bound.append({"field": "BUFFER_FIELD_EXTENT", "dimension": d, "value": extent})
                stride = math.prod(shape[d + 1 :])
                bound.append({"field": "BUFFER_FIELD_STRIDE", "dimension": d, "value": stride})
        space = graph_pb2.MEMORY_SPACE_ARGUMENT
        return Buffer(self, type, name=name, space=space, slot=slot, rank=rank, bound=bound)

    def temporary(self, name: str, type: Type, *shape: Operand) -> Buffer:
        """A dense array that kernels share and the caller never sees. It starts each run as zero.

        Its 1 to 3 extents are made of numbers, scalars and the shapes of arguments.
        """
        if not 1 <= len(shape) <= 3:
            raise ValueError("a temporary has 1 to 3 extents; multiply the others into one")
        size = graph_pb2.GraphBuffer().size_nodes
        _Kernel(self, size).launch(shape)
        self._message.version = 2
        return Buffer(self, type, shape, name=name, space="MEMORY_SPACE_TEMPORARY", size_nodes=size)

    def shared(self, type: Type, size: int) -> Buffer:
        """An array for each workgroup, which is zero at the start of each kernel."""
        name = f"shared#{len(self._message.buffers)}"
        return Buffer(self, type, [size], name=name, space="MEMORY_SPACE_WORKGROUP", size=size)

    def private(self, type: Type, size: int = 1) -> Buffer:
        """An array for each invocation, which is zero at the start of each kernel."""
        name = f"private#{len(self._message.buffers)}"
        return Buffer(self, type, [size], name=name, space="MEMORY_SPACE_PRIVATE", size=size)

    def scalar(
        self, name: str, type: Type, *, min: int | None = None, max: int | None = None
    ) -> Value:
        """A number that the caller passes, or binds when compiling."""
        low, high = (None if limit is None else to_int64(type, limit) for limit in (min, max))
        self._message.scalars.add(name=name, type=wire_type(type), min=low, max=high)
        self._note_type(wire_type(type))
        return self._own(Value("scalar", type, scalar=len(self._message.scalars) - 1))

    @contextmanager
    def kernel(
        self, groups: Sequence[Operand] = (), group_size: Sequence[int] = (), *, name: str = ""
    ) -> Iterator[None]:
        """Opens a kernel of `groups` workgroups. Both sequences are x, y, z, and default to 1."""
        if self._open_kernel:
            raise RuntimeError("kernels do not nest")
        if len(groups) > 3 or len(group_size) > 3:
            raise ValueError("a launch has at most 3 dimensions")
        message = graph_pb2.GraphKernel(
            name=name or f"kernel{len(self._message.kernels)}", workgroup_size=group_size
        )
        self._open_kernel = _Kernel(self, message.nodes)
        try:
            self._kernel.launch(groups)
            yield
        finally:
            self._open_kernel = None
        self._message.kernels.append(message)

    @contextmanager
    def each(self, *shape: Operand, name: str = "") -> Iterator[tuple[Value, ...]]:
        """Opens a kernel that runs once for each position in a shape of 1 to 3 dimensions."""
        if not 1 <= len(shape) <= 3:
            raise ValueError("each takes 1 to 3 extents; use loop for more")
        # The last dimension is x, so that neighbouring invocations touch neighbouring elements.
        extents = [coerce(extent, "i32") for extent in reversed(shape)]
        groups = [extents[0].div(64) + (extents[0].rem(64) > 0).cast("i32"), *extents[1:]]
        with self.kernel(groups, [64], name=name), self.when(self.global_id(0) < extents[0]):
            yield tuple(self.global_id(axis) for axis in reversed(range(len(shape))))

    def global_id(self, axis: int = 0) -> Value:
        return Value("global_id", "i32", dimension=axis)

    def local_id(self, axis: int = 0) -> Value:
        return Value("local_id", "i32", dimension=axis)

    def group_id(self, axis: int = 0) -> Value:
        return Value("workgroup_id", "i32", dimension=axis)

    def group_count(self, axis: int = 0) -> Value:
        return Value("workgroup_count", "i32", dimension=axis)

    @contextmanager
    def loop(self, count: Operand) -> Iterator[Value]:
        """Repeats its block with a value that runs from 0 to count - 1."""
        count = _integer(count)
        yield self._kernel.define(Value("loop", count.type, 1, [count]))
        self._kernel.statement(node("end"))

    @contextmanager
    def when(self, condition: Operand) -> Iterator[None]:
        """Runs its block where the condition holds."""
        self._kernel.statement(node("if"), [coerce(condition, "bool")])
        yield
        self._kernel.statement(node("end"))

    def break_(self) -> None:
        self._kernel.statement(node("break"))

    def return_(self) -> None:
        self._kernel.statement(node("return"))

    def assert_(self, condition: Operand) -> None:
        self._kernel.statement(node("assert"), [coerce(condition, "bool")])

    def barrier(self) -> None:
        self._kernel.statement(node("barrier"))

    def subgroup_lane(self) -> Value:
        return Value("subgroup_lane", "i32")

    def subgroup_size(self) -> Value:
        return Value("subgroup_size", "i32")

    def subgroup_ballot(self, condition: Operand) -> Value:
        return self._kernel.define(Value("subgroup_ballot", "u64", 1, [coerce(condition, "bool")]))

    def subgroup_shuffle(self, value: Value, lane: Operand) -> Value:
        operands = [value, coerce(lane, "i32")]
        return self._kernel.define(Value("subgroup_shuffle", value.type, value.lanes, operands))

    def subgroup_add(self, value: Value) -> Value:
        return self._kernel.define(Value("subgroup_add", value.type, value.lanes, [value]))

    @property
    def _kernel(self) -> _Kernel:
        if not self._open_kernel:
            raise RuntimeError("this must stand in a kernel: `with graph.each(...)` or `.kernel`")
        return self._open_kernel

    def _note_type(self, type: graph_pb2.ScalarType) -> None:
        """The version stays as low as it can, so that older servers read what they know."""
        if type == graph_pb2.SCALAR_TYPE_BF16:
            self._message.version = 2

    def _own(self, value: Value) -> Value:
        value.owner = self
        return value
