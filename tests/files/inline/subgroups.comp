// The invocations that have returned take no part in what follows in the callee, and are all back
// for what follows in the caller.
#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_EXT_control_flow_attributes : require
#include "prelude.glsl"
layout(local_size_x = 4) in;

uint count(uint lane) {
  for (uint i = 0; i < y; ++i) {
    if (lane == i + 2) return subgroupAdd(100u);
  }
  if (lane == 0) return subgroupAdd(10u);
  return subgroupAdd(1u);
}

void main() {
  const uint lane = gl_LocalInvocationIndex;
  o[lane] = count(lane) + subgroupAdd(1000u);
  uint sum = 0;
  [[unroll]] for (uint i = 0; i < 3; ++i) {
    if (lane == i) continue;
    sum += subgroupAdd(1u);
    if (lane == i + 2) break;
    sum += subgroupAdd(16u);
  }
  o[4 + lane] = sum + subgroupAdd(1000u);
}

// COMPILE: -O
// NOT: OpFunctionCall
// COUNT: 11 OpGroupNonUniformIAdd
// RUN:
