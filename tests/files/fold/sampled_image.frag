// An OpSampledImage must stay in the block of its uses, and may not pass through a phi.
#version 460
#extension GL_EXT_nonuniform_qualifier : require
layout(constant_id = 0) const bool SHARP = true;
layout(binding = 0) uniform texture2D pictures[4];
layout(binding = 1) uniform sampler near;
layout(binding = 2) uniform sampler smoothed;
layout(location = 0) flat in int which;
layout(location = 0) out vec4 colour;

void main() {
  int one = 1;
  int index = which * one;
  if (SHARP) {
    colour = texture(nonuniformEXT(sampler2D(pictures[nonuniformEXT(index)], near)), vec2(0));
  } else {
    colour = texture(sampler2D(pictures[0], smoothed), vec2(0));
  }
  if (which > 1) colour += textureLod(sampler2D(pictures[0], near), vec2(1), 0);
}

// COMPILE:
// COUNT: 2 OpSampledImage
// HAS: OpDecorate * NonUniform
// NO-SIG: * smoothed *
