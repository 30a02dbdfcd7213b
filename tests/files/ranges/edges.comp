// Each bound is reached, so a range that is one too narrow shows.
#version 460
#include "prelude.glsl"
layout(local_size_x = 8) in;

void main() {
  uint i = gl_GlobalInvocationID.x;
  o[i] = uint(gl_LocalInvocationID.x < 7);  // => ?
  o[i + 32] = uint(gl_WorkGroupID.x < 3);  // => ?
  n[i] = int(gl_NumWorkGroups.x < 4);  // => ?
  n[i + 32] = int(i < 31);  // => ?
  f[i] = float(gl_WorkGroupID.x < 4 && gl_NumWorkGroups.x <= 4);  // => 1
  f[i + 32] = float(i < 32);  // => 1
  w[i] = uint64_t(gl_LocalInvocationID.x - 1 < 7);  // => ?
  d[i] = double(int8_t(gl_LocalInvocationID.x * 20) >= int8_t(0));  // => ?
}

// COMPILE: --max-workgroups 4
// STORES: as marked
// RUN: groups=4
// COMPILE:
// STORES: ? ? ? ? ? ? ? ?
