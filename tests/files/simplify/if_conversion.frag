// TARGET: vulkan1.0
#version 460
#extension GL_EXT_control_flow_attributes : require
layout(constant_id = 0) const int ARM = 0;
layout(binding = 0) uniform sampler2D image;
layout(binding = 1) uniform Frame { vec2 offset; };
layout(location = 0) in vec2 place;
layout(location = 1) flat in int count;
layout(location = 0) out vec2 colour;

void main() {
  vec2 value = place;
  if (ARM == 0) {
    if (value.x > 0.0 && count > 2) value += place;
  } else if (ARM == 1) {
    if (count > 2) value = dFdx(value);
  } else if (ARM == 2) {
    if (count > 2) value = texture(image, value).xy;
  } else if (ARM == 3) {
    if (count != 0) value.x = float(7 / count);
  } else if (ARM == 4) {
    if (count > 2) value = offset;
  } else {
    [[dont_flatten]] if (count > 2) value += place;
  }
  colour = value;
}

// COMPILE: -O
// NOT: OpBranchConditional | OpPhi
// HAS: OpLogicalAnd
// COUNT: 1 OpSelect
// COMPILE: -O --spec ARM=1
// NOT: OpSelect
// COMPILE: -O --spec ARM=2
// NOT: OpSelect
// COMPILE: -O --spec ARM=3
// NOT: OpSelect
// The descriptor may be unbound.
// COMPILE: -O --spec ARM=4
// NOT: OpSelect
// COMPILE: -O --spec ARM=5
// NOT: OpSelect
