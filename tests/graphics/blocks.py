"""Fills uniform, storage and push-constant blocks from the fields in Foldry's signature."""

import itertools
from collections.abc import Iterator, Sequence

from foldry.v1.signature_pb2 import Field, Resource

from tests.graphics import seeded
from tests.graphics.scene import KnownField, Output, Scene
from tests.support.draw import Address

RUNTIME_ARRAY_LENGTH = 16

# The signature does not describe what a buffer device address points at, so that is all floats.
POINTEE_VECTORS = 256


def scalars(field: Field) -> Iterator[tuple[str, Sequence[int]]]:
    """The path and the indices of each scalar that a field stands for."""
    counts = [dimension.count or RUNTIME_ARRAY_LENGTH for dimension in field.dimensions]
    for indices in itertools.product(*map(range, counts)):
        path = field.path
        for index in indices:
            path = path.replace("[]", f"[{index}]", 1)
        yield path, indices


def add_block(scene: Scene, aliases: Sequence[Resource], bindable: bool) -> int:
    """Returns the buffer for the variables of one binding."""
    name = aliases[0].name if aliases else "push constants"
    contents = bytearray(max((block.size for block in aliases), default=0))
    pointers = []
    for field in (field for block in aliases for field in block.fields):
        for path, indices in scalars(field):
            steps = zip(indices, field.dimensions, strict=True)
            offset = field.offset + sum(index * dimension.stride for index, dimension in steps)
            contents.extend(bytes(max(offset + field.size - len(contents), 0)))
            if field.type == "pointer":
                pointers.append(offset)
                continue
            value = _value(scene, field, indices)
            contents[offset : offset + field.size] = seeded.pack(field.type, value)
            # Where variables alias, a later one overwrites the value.
            if bindable and field.used and len(aliases) == 1:
                scene.known_fields.append(KnownField(path, value))

    buffer = scene.add_buffer(name, bytes(contents))
    for offset in pointers:
        floats = seeded.WIDE_FORMATS["f32"].texels(scene.rng, POINTEE_VECTORS)
        pointee = scene.add_buffer(f"what {name} points at", floats)
        scene.addresses.append(Address(buffer, offset, pointee))
        scene.outputs.append(Output(pointee, 4))
    return buffer


def _value(scene: Scene, field: Field, indices: Sequence[int]) -> int | float:
    innermost = [dimension.count for dimension in field.dimensions[-2:]]
    if field.type == "f32" and innermost in ([3, 3], [4, 4]):
        return seeded.matrix_element(scene.rng, field.type, diagonal=indices[-2] == indices[-1])
    return seeded.parameter(scene.rng, field.type, scene.integers)
