"""Finds the loops of a kernel lowered for a CPU that can be the axes of a launch.

As workgroups, their trips may share a vector or run on several threads.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from tinygrad.dtype import AddrSpace, dtypes
from tinygrad.uop import Ops
from tinygrad.uop.ops import UOp

_CONTROL = {
    Ops.RANGE,
    Ops.END,
    Ops.LOAD,
    Ops.STORE,
    Ops.SPECIAL,
    Ops.BARRIER,
    Ops.BUFFER,
    Ops.IF,
    Ops.ENDIF,
}


class _Place(NamedTuple):
    """The elements from `first` to `last`, each plus the sum of some values times their factors."""

    factors: dict[UOp, int]
    first: int
    last: int


def _memory(address: UOp) -> UOp:
    while address.op not in (Ops.PARAM, Ops.BUFFER) and address.src:
        address = address.src[0]
    return address


def _varies(value: UOp) -> bool:
    return any(source.op in (Ops.RANGE, Ops.LOAD) for source in value.toposort())


def _place(address: UOp) -> _Place:
    factors: dict[UOp, int] = {}
    offset, pending = 0, [(address.src[1], 1)]
    while pending:
        value, factor = pending.pop()
        if value.vmin == value.vmax:
            offset += factor * int(value.vmin)
        elif value.op is Ops.ADD:
            pending += [(source, factor) for source in value.src]
        elif value.op in (Ops.MUL, Ops.SHL) and value.src[1].vmin == value.src[1].vmax:
            number = int(value.src[1].vmin)
            pending.append((value.src[0], factor * (number if value.op is Ops.MUL else 2**number)))
        else:
            factors[value] = factors.get(value, 0) + factor
    return _Place(factors, offset, offset + address.max_numel() - 1)


def _keeps_trips_apart(loop: UOp, places: Collection[_Place]) -> bool:
    """Whether the loop is a digit of each index, so that no two of its trips share an element."""
    factors = next(iter(places)).factors
    step = factors.get(loop, 0)
    if step <= 0 or any(place.factors != factors for place in places):
        return False
    period = step * (int(loop.vmax) + 1)
    spread = 0  # of the lower digits
    is_top_digit = True
    for value, factor in factors.items():
        if value is loop or not _varies(value):
            continue
        if factor % period == 0:
            is_top_digit = False
        else:
            spread += abs(factor) * int(value.vmax - value.vmin)
    least = min(place.first for place in places)
    if is_top_digit and max(place.last for place in places) - least + spread < step:
        return True
    return all((p.first - least) % period + p.last - p.first + spread < step for p in places)


def _registers_last_one_trip(uops: Sequence[UOp]) -> bool:
    """Whether each load of a register follows a store to it, in a scope that is still open."""
    stored: list[set[tuple[UOp, int]]] = [set()]  # for each open scope
    for uop in uops:
        if uop.op in (Ops.RANGE, Ops.IF):
            stored.append(set())
        elif uop.op in (Ops.END, Ops.ENDIF):
            stored.pop()
        elif uop.op in (Ops.LOAD, Ops.STORE) and (memory := _memory(uop.src[0])).op is Ops.BUFFER:
            address, elements = uop.src[0], None
            if address.op in (Ops.INDEX, Ops.SHRINK) and not (place := _place(address)).factors:
                elements = {(memory, at) for at in range(place.first, place.last + 1)}
            if uop.op is Ops.STORE:
                stored[-1] |= elements or set()
            elif not elements or not all(any(e in scope for scope in stored) for e in elements):
                return False
    return True


def parallel_loops(uops: Sequence[UOp]) -> list[UOp]:
    """Up to three, innermost first, that hold all stores and whose trips are independent.

    tinygrad's own mark is no proof of that: the loops of a custom kernel have it by default.
    """
    uops = [uop for uop in uops if uop.op in _CONTROL]
    open_loops: list[UOp] = []
    loops: list[UOp] | None = None
    accesses: dict[UOp, set[UOp]] = {}
    written: set[UOp] = set()
    for uop in uops:
        if uop.op is Ops.RANGE:
            open_loops.append(uop)
        elif uop.op is Ops.END:
            open_loops.pop()
        elif uop.op in (Ops.LOAD, Ops.STORE):
            memory = _memory(uop.src[0])
            accesses.setdefault(memory, set()).add(uop.src[0])
            if uop.op is Ops.STORE:
                loops = [loop for loop in open_loops if loops is None or loop in loops]
                written.add(memory)
        elif uop.op in (Ops.SPECIAL, Ops.BARRIER) or (
            uop.op is Ops.BUFFER and uop.addrspace is AddrSpace.LOCAL
        ):
            return []
    if not _registers_last_one_trip(uops):
        return []

    chosen = [
        loop
        for loop in loops or ()
        if loop.dtype != dtypes.void and loop.vmax < dtypes.int32.max and not _varies(loop.src[0])
    ]
    for memory in written:
        if memory.op is not Ops.PARAM:
            continue
        if any(address.op not in (Ops.INDEX, Ops.SHRINK) for address in accesses[memory]):
            return []
        places = [_place(address) for address in accesses[memory]]
        chosen = [loop for loop in chosen if _keeps_trips_apart(loop, places)]
    while len(chosen) > 3:
        chosen.remove(min(chosen[:-1], key=lambda loop: loop.vmax))
    return chosen[::-1]
