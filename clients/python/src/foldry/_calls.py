"""What a call of a loaded graph means, and how it is refused, on any back end."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from foldry._scalars import TYPE_NAMES
from foldry.errors import KernelError
from foldry.v1.graph_pb2 import BUFFER_FIELD_EXTENT, BUFFER_FIELD_STRIDE, GraphBuffer
from foldry.v1.graph_signature_pb2 import BufferSignature, GraphSignature


def element_type(buffer: GraphBuffer) -> str:
    return TYPE_NAMES[buffer.type] + (f"x{buffer.lanes}" if buffer.lanes > 1 else "")


def describe(signature: GraphSignature) -> str:
    buffers = [use.buffer for use in signature.buffers]
    parameters = [f"{b.name}: {element_type(b)} of rank {b.rank}" for b in buffers]
    parameters += [f"{s.name}: {TYPE_NAMES[s.type]}" for s in signature.scalars]
    return f"{signature.name}({', '.join(parameters)})"


def by_name(
    signature: GraphSignature, arrays: Sequence[Any], named: dict[str, Any]
) -> dict[str, Any]:
    """A call's arguments. Buffers may come by position or by name, and scalars only by name."""
    names = [use.buffer.name for use in signature.buffers]
    expected = {*names[len(arrays) :], *(scalar.name for scalar in signature.scalars)}
    if len(arrays) > len(names) or named.keys() != expected:
        missing = sorted(expected - named.keys())
        raise TypeError(
            f"{describe(signature)} got {len(arrays)} arrays and the names {sorted(named)}"
            + (f"; pass {', '.join(f'{name}=...' for name in missing)}" if missing else "")
        )
    return named | dict(zip(names, arrays, strict=False))


def holds_bits(wanted: str, given: str) -> bool:
    """NumPy has no bf16, so an array of u16 stands for one."""
    return wanted.startswith("bf16") and given == wanted.replace("bf16", "u16")


def misfit(buffer: GraphBuffer, type: str, rank: int) -> str | None:
    """Why an array of that element type and rank cannot be the buffer, if it cannot."""
    if type != (wanted := element_type(buffer)) and not holds_bits(wanted, type):
        bits = " or its bits as u16" if wanted == "bf16" else ""
        return f"{buffer.name} has the wrong element type: {type}, and not {wanted}{bits}"
    if rank != buffer.rank:
        return f"{buffer.name} has the wrong number of dimensions: {rank}, and not {buffer.rank}"
    return None


def unlike_bound(buffer: GraphBuffer, shape: Sequence[int], strides: Sequence[int]) -> str | None:
    """The first extent or stride that differs from the value that was bound, if any does."""
    fields = {BUFFER_FIELD_EXTENT: ("extent", shape), BUFFER_FIELD_STRIDE: ("stride", strides)}
    for bound in buffer.bound:
        name, given = fields.get(bound.field, ("", ()))
        if bound.dimension < len(given) and given[bound.dimension] != bound.value:
            return (
                f"{buffer.name}.{name}.{bound.dimension} is {given[bound.dimension]}, and differs "
                f"from the value that was bound, {bound.value}"
            )
    return None


def check_distinct(signature: GraphSignature, starts: Iterable[Hashable | None]) -> None:
    """Catches the usual kind of overlap: one array passed twice. An empty array's start is None."""
    seen: dict[Hashable, BufferSignature] = {}
    for use, start in zip(signature.buffers, starts, strict=True):
        other = use if start is None else seen.setdefault(start, use)
        if other is not use and (use.output or other.output):
            raise KernelError(
                f"{describe(signature)}: {other.buffer.name} and {use.buffer.name} share memory, "
                "and one is written; pass a copy"
            )
