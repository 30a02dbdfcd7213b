"""Turns the signature's stage variables into locations, each a vector of one scalar type."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from foldry.v1.signature_pb2 import StageVariable

from tests.graphics.declarations import Declarations
from tests.graphics.scene import Unsupported

_TYPE = re.compile(r"([fiu]32)(?:x(\d))?(?:x(\d))?((?:\[\d+\])*)")


@dataclass(frozen=True)
class Slot:
    location: int
    scalar: str
    lanes: int

    @property
    def glsl(self) -> str:
        single, prefix = {"f32": ("float", ""), "i32": ("int", "i"), "u32": ("uint", "u")}[
            self.scalar
        ]
        return single if self.lanes == 1 else f"{prefix}vec{self.lanes}"


def slots(
    variables: Iterable[StageVariable], storage: str, declarations: Declarations
) -> list[Slot]:
    """Variables that share a location are taken to fill its components from the first."""
    found: dict[int, Slot] = {}
    for variable in variables:
        if variable.built_in:
            continue
        if not variable.HasField("location"):
            raise Unsupported("a stage variable whose members have the locations")
        location, types = variable.location, [variable.type]
        if variable.type == "struct":
            types = declarations.member_types(storage, location) or types
        for scalar, lanes in (vector for name in types for vector in _vectors(name)):
            lanes += found[location].lanes if location in found else 0
            if lanes > 4:
                raise Unsupported("two outputs for one target, as in dual-source blending")
            found[location] = Slot(location, scalar, lanes)
            location += 1
    return [found[location] for location in sorted(found)]


def _vectors(type_name: str) -> list[tuple[str, int]]:
    """The scalar type and the lanes at each location that a type takes."""
    parts = _TYPE.fullmatch(type_name)
    if parts is None:
        raise Unsupported(f"a stage variable of type {type_name}")
    scalar, outer, inner, arrays = parts.groups()
    columns, lanes = (int(outer), int(inner)) if inner else (1, int(outer or 1))
    return [(scalar, lanes)] * columns * math.prod(map(int, re.findall(r"\d+", arrays)))
