"""Sets up a shot: the scene and the draw in which one entry point runs alone."""

import dataclasses
import itertools
import random
import re
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from foldry.v1.signature_pb2 import EntryPoint, Signature

from tests.graphics import interface, opaque, partners, resources, seeded
from tests.graphics.compiler import Module
from tests.graphics.declarations import Declarations
from tests.graphics.interface import Slot
from tests.graphics.scene import OUR_SET, SIDE, Output, Scene, Unsupported
from tests.support.draw import (
    Attachment,
    Attribute,
    Descriptor,
    DescriptorType,
    Draw,
    Image,
    Stage,
    StageKind,
    Topology,
    Usage,
    ViewType,
)

STAGES = {"Vertex": StageKind.VERTEX, "Fragment": StageKind.FRAGMENT}

VERTICES = 32
CELLS = 4  # along each side of the picture, with two triangles in each

# These need extensions that the renderer does not enable.
_UNSUPPORTED_CAPABILITIES = re.compile(
    r"DescriptorHeap|Ray|FragmentBarycentric|FragmentShadingRate"
)

_VERTEX_OUTPUTS = ("Position", "PointSize", "ClipDistance", "CullDistance")
_FRAGMENT_OUTPUTS = ("FragDepth", "SampleMask")

# Each byte of a target before the draw. No shader is likely to write it.
_UNWRITTEN = b"\x3d"


@dataclass(frozen=True)
class Shot:
    scene: Scene
    draw: Draw  # with only the partner stage
    entry: EntryPoint

    def render(self, module: Module, spec: Mapping[int, bytes]) -> list[bytes]:
        """Binds only what the module's own signature says is used, which tests that too."""
        used = {
            binding
            for entry in module.signature.entry_points
            if (entry.name, entry.stage) == (self.entry.name, self.entry.stage)
            for binding in resources.used_bindings(module.signature, entry)
        }
        descriptors = [
            slot
            for slot in self.scene.descriptors
            if slot.set == OUR_SET or (slot.set, slot.binding) in used
        ]
        stages = [
            *self.draw.stages,
            Stage(STAGES[self.entry.stage], module.code, self.entry.name, spec),
        ]
        return self.scene.render(
            dataclasses.replace(self.draw, stages=stages, descriptors=descriptors)
        )


def set_up(module: Module, entry: EntryPoint, seed: int) -> Shot:
    for capability in module.signature.capabilities:
        if _UNSUPPORTED_CAPABILITIES.match(capability):
            raise Unsupported(f"the capability {capability}")
    observed = _VERTEX_OUTPUTS if entry.stage == "Vertex" else _FRAGMENT_OUTPUTS
    for output in entry.outputs:
        if output.built_in and output.built_in not in observed:
            raise Unsupported(f"the built-in output {output.built_in}")

    scene = Scene(random.Random(seed), resources.safe_integers(module.signature))
    declarations = Declarations(module.code)
    resources.add_descriptors(scene, module.signature, entry, declarations)
    push = resources.add_push_constants(scene, module.signature)
    zeros = scene.add_buffer("the zeros", bytes(16))
    scene.descriptors.append(
        Descriptor(OUR_SET, opaque.ZERO_BINDING, DescriptorType.UNIFORM_BUFFER, zeros)
    )
    inputs = interface.slots(entry.inputs, "Input", declarations)
    outputs = interface.slots(entry.outputs, "Output", declarations)
    if entry.stage == "Vertex":
        draw = _vertex_draw(scene, module.signature, entry, inputs, outputs)
    else:
        draw = _fragment_draw(scene, entry, inputs, outputs)
    return Shot(scene, dataclasses.replace(draw, push_constants=push), entry)


def _vertex_draw(
    scene: Scene,
    signature: Signature,
    entry: EntryPoint,
    inputs: Sequence[Slot],
    outputs: Sequence[Slot],
) -> Draw:
    declared = {output.built_in: output.type for output in entry.outputs}
    built_ins = {
        name: int(declared[name].partition("[")[2].rstrip("]") or 0)
        for name in _VERTEX_OUTPUTS
        if name in declared
    }
    # glslang always declares the distances, but their capabilities only where they are used.
    unused = {"ClipDistance", "CullDistance"} - set(signature.capabilities)
    # A shader with an index but no attributes often looks a corner up in a table of three.
    indexed = any(variable.built_in == "VertexIndex" for variable in entry.inputs)
    count = 3 if indexed and not inputs else VERTICES
    recorder, vectors = partners.recorder(outputs, built_ins, unused)
    record_size = max(vectors, 1) * partners.VECTOR_SIZE
    records = scene.add_buffer("the vertex outputs", _UNWRITTEN * record_size * count)
    scene.descriptors.append(Descriptor(OUR_SET, 0, DescriptorType.STORAGE_BUFFER, records))
    scene.outputs.append(Output(records, record_size))
    vertices = [_attribute_values(scene, inputs) for _ in range(count)]
    return _draw(scene, recorder, Topology.POINTS, inputs, vertices)


def _fragment_draw(
    scene: Scene, entry: EntryPoint, inputs: Sequence[Slot], outputs: Sequence[Slot]
) -> Draw:
    # The two triangles of a cell face opposite ways, and w varies, so that perspective matters.
    corners = [(0, 0), (1, 0), (0, 1), (1, 1), (1, 0), (0, 1)]
    vertices = []
    for column, row, (right, down) in itertools.product(range(CELLS), range(CELLS), corners):
        x, y = (column + right) * 2 / CELLS - 1, (row + down) * 2 / CELLS - 1
        z, w = scene.rng.uniform(0.1, 0.9), scene.rng.choice([0.5, 1, 2])
        vertices.append(
            struct.pack("<4f", x * w, y * w, z * w, w) + _attribute_values(scene, inputs)
        )
    attributes = [Slot(0, "f32", 4)]
    attributes += [Slot(i, slot.scalar, slot.lanes) for i, slot in enumerate(inputs, start=1)]

    targets = []
    for slot in outputs:
        format_ = seeded.WIDE_FORMATS[slot.scalar]
        image = _add_target(scene, f"target {slot.location}", format_, coverage_only=False)
        targets.append(Attachment(slot.location, image, written=(1 << slot.lanes) - 1))
    writes_depth = any(output.built_in == "FragDepth" for output in entry.outputs)
    depth = _add_target(
        scene, "the depth buffer", seeded.DEPTH_FORMAT, coverage_only=not writes_depth
    )
    targets.append(Attachment(0, depth))

    draw = _draw(scene, partners.feeder(inputs), Topology.TRIANGLES, attributes, vertices)
    return dataclasses.replace(draw, targets=targets, inputs=scene.input_attachments)


def _add_target(scene: Scene, name: str, format_: seeded.Format, coverage_only: bool) -> int:
    usage = Usage.DEPTH_TARGET if format_ is seeded.DEPTH_FORMAT else Usage.COLOUR_TARGET
    buffer = scene.add_buffer(name, _UNWRITTEN * format_.size * SIDE * SIDE)
    scene.outputs.append(Output(buffer, format_.size, coverage_only))
    return scene.add_image(
        Image(buffer, ViewType.PLANE, format_.number, usage, format_.size, SIDE, SIDE)
    )


def _attribute_values(scene: Scene, slots: Sequence[Slot]) -> bytes:
    scalars = [slot.scalar for slot in slots for _ in range(4)]
    return b"".join(
        seeded.pack(scalar, seeded.varying(scene.rng, scalar, scene.integers)) for scalar in scalars
    )


def _draw(
    scene: Scene,
    partner: Stage,
    topology: Topology,
    slots: Sequence[Slot],
    vertices: Sequence[bytes],
) -> Draw:
    attributes = [
        Attribute(slot.location, seeded.WIDE_FORMATS[slot.scalar].number, i * partners.VECTOR_SIZE)
        for i, slot in enumerate(slots)
    ]
    return Draw(
        stages=[partner],
        descriptors=[],
        push_constants=0,
        topology=topology,
        vertices=scene.add_buffer("the vertices", b"".join(vertices)),
        vertex_count=len(vertices),
        vertex_stride=len(vertices[0]),
        attributes=attributes,
    )
