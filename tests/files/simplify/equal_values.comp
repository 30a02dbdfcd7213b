#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#include "prelude.glsl"

void main() {
  const float a = g, b = float(s);
  const uint k = x;
  f[0] = sin(a) * b;
  o[0] = subgroupAdd(k);
  if (k > 3) {
    f[1] = sin(a) * b;
    f[2] = cos(a);
    // Other invocations may be active here.
    o[1] = subgroupAdd(k);
  } else {
    // Neither arm dominates the other.
    f[3] = cos(a);
  }
  precise float kept_apart = a / b;
  f[4] = kept_apart;
  f[5] = a / b;
}

// COMPILE: -O
// COUNT: 1 Sin
// COUNT: 1 OpFMul
// COUNT: 2 Cos
// COUNT: 2 OpGroupNonUniformIAdd
// COUNT: 2 OpFDiv
// RUN:
