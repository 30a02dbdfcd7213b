"""Writes the stages that let a vertex or fragment shader run alone."""

import functools
from collections.abc import Collection, Mapping, Sequence

from tests.graphics.interface import Slot
from tests.graphics.scene import OUR_SET
from tests.support import khronos
from tests.support.draw import Stage, StageKind

# Bytes of one attribute, and of one recorded output.
VECTOR_SIZE = 16


@functools.cache
def _stage(kind: StageKind, body: str) -> Stage:
    text = f"#version 450\n{body}"
    return Stage(kind, khronos.compile_glsl(text, f"-fshader-stage={kind.name.lower()}"))


def feeder(varyings: Sequence[Slot]) -> Stage:
    """A vertex shader. Attribute 0 is the position, and those after it become the varyings."""
    declarations, copies = "", ""
    for attribute, slot in enumerate(varyings, start=1):
        declarations += f"""
            layout(location = {attribute}) in {slot.glsl} attribute{attribute};
            layout(location = {slot.location}) out {slot.glsl} varying{attribute};"""
        copies += f"varying{attribute} = attribute{attribute};\n"
    return _stage(
        StageKind.VERTEX,
        f"""layout(location = 0) in vec4 position;
        {declarations}
        void main() {{
          gl_Position = position;
          {copies}
        }}""",
    )


def recorder(
    varyings: Sequence[Slot], built_ins: Mapping[str, int], unused: Collection[str]
) -> tuple[Stage, int]:
    """A geometry shader that stores each vertex's outputs, and how many vectors that takes.

    A picture would hide a position's low bits, and every vertex that is clipped. `built_ins` has
    the length of each array, and 0 for the others. The `unused` ones are only declared.
    """
    values, members = [], ""
    for name, length in built_ins.items():
        if name == "Position":
            members += "vec4 gl_Position;"
            values.append("floatBitsToUint(gl_in[0].gl_Position)")
            continue
        members += f"float gl_{name}[{length}];" if length else f"float gl_{name};"
        if name in unused:
            continue
        for element in [f"[{index}]" for index in range(length)] or [""]:
            values.append(f"uvec4(floatBitsToUint(gl_in[0].gl_{name}{element}), 0, 0, 0)")
    declarations = f"in gl_PerVertex {{ {members} }} gl_in[];" if members else ""
    for slot in varyings:
        name = f"varying{slot.location}"
        declarations += f"layout(location = {slot.location}) in {slot.glsl} {name}[];\n"
        bits = f"floatBitsToUint({name}[0])" if slot.scalar == "f32" else f"{name}[0]"
        values.append(f"uvec4({bits}{', 0' * (4 - slot.lanes)})")
    stores = "".join(
        f"records[gl_PrimitiveIDIn * {len(values)} + {index}] = {value};\n"
        for index, value in enumerate(values)
    )
    stage = _stage(
        StageKind.GEOMETRY,
        f"""layout(points) in;
        layout(line_strip, max_vertices = 1) out;
        layout(set = {OUR_SET}, binding = 0) buffer Records {{ uvec4 records[]; }};
        {declarations}
        void main() {{
          {stores}
        }}""",
    )
    return stage, len(values)


def sample_fillers() -> list[Stage]:
    """Three vertices cover the target, and each sample gets a hash of the pushed seed."""
    cover = """void main() {
      gl_Position = vec4((gl_VertexIndex & 1) * 4 - 1, (gl_VertexIndex & 2) * 2 - 1, 0, 1);
    }"""
    fill = """layout(push_constant) uniform Push { uint seed; };
    layout(location = 0) out vec4 colour;
    void main() {
      uint hash = seed + uint(gl_FragCoord.x) * 4096u + uint(gl_FragCoord.y) * 16u + gl_SampleID;
      for (int i = 0; i < 3; ++i) hash = (hash ^ hash >> 15) * 0x9E3779B1u;
      colour = unpackUnorm4x8(hash);
    }"""
    return [_stage(StageKind.VERTEX, cover), _stage(StageKind.FRAGMENT, fill)]
