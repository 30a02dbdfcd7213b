// The result of a subgroup operation depends on who takes part, even with a constant operand.
#version 460
#include "prelude.glsl"
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
layout(local_size_x = 4) in;

uint count() { return subgroupAdd(1u); }

void main() {
  uint id = gl_LocalInvocationIndex;
  uint seen = 0;
  do {
    if (id == 1) {
      seen = count();
      break;
    }
    seen = count() * 10;
  } while (false);
  o[id] = seen + subgroupBallot(true).x * 100;
}

// COMPILE:
// STORES: ?
// RUN:
