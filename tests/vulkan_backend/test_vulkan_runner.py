"""The runner is the judge of other tests, so its own answers are checked against known ones."""

import struct

import pytest

from tests.support import khronos, vulkan

KERNEL = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 4) in;
layout(constant_id = 7) const uint64_t STEP = 1ul;
layout(push_constant) uniform Push { uint8_t low; } push;
layout(set = 1, binding = 2) uniform Scale { uint16_t by; } scale;
layout(set = 0, binding = 0) buffer Data { uint64_t values[]; };
void main() {
  uint i = gl_GlobalInvocationID.x;
  values[i] = values[i] * uint64_t(scale.by) + STEP + uint64_t(push.low) + subgroupAdd(1u);
}
"""


def test_each_dispatch_sees_its_inputs_and_the_last_ones_writes():
    module = khronos.compile_glsl(KERNEL)
    khronos.validate(module)
    bindings = [vulkan.Binding(0, 0, 0), vulkan.Binding(1, 2, 1, uniform=True)]
    wide = {7: struct.pack("<Q", 1 << 40)}
    values, _ = vulkan.run(
        [struct.pack("<8Q", *range(8)), struct.pack("<H", 3)],
        [
            vulkan.Dispatch(module, bindings, push_constants=b"\x05", groups=(2, 1, 1)),
            vulkan.Dispatch(module, bindings, push_constants=b"\x00", spec=wide),
        ],
    )
    first = [3 * i + 1 + 5 + 4 for i in range(8)]
    second = [3 * value + (1 << 40) + 4 for value in first[:4]]
    assert list(struct.unpack("<8Q", values)) == second + first[4:]


def test_a_refused_dispatch_is_an_error():
    with pytest.raises(vulkan.VulkanError, match="empty"):
        vulkan.run([], [vulkan.Dispatch(b"")])


def test_the_validator_refuses_an_invalid_module():
    with pytest.raises(khronos.ToolError, match="OpMemoryModel"):
        khronos.validate(khronos.assemble("OpCapability Shader"))
