#version 460
#include "prelude.glsl"
layout(local_size_x_id = 0, local_size_y = 2) in;

void main() {
  uvec3 id = gl_LocalInvocationID;
  uint index = gl_LocalInvocationIndex;
  if (index != 0) return;
  o[0] = uint(id.x < 8);
  o[1] = uint(id.x < 7);
  o[2] = id.z;
  o[3] = uint(gl_LocalInvocationID.y > 1);
  o[4] = gl_LocalInvocationIndex / 16;
  o[5] = uint(gl_NumWorkGroups.y == 0);
}

// COMPILE: --spec 0=8
// STORES: 1 * 0 0 0 0
// RUN: 0=8
