// OpTypeMatrix stands for an unknown type.
// DISGUISE: opcode 24
#version 460
#include "prelude.glsl"
void main() {
  float two = 2.0;
  mat2 m = mat2(two, g, 0, two);
  if (x > y) m[1].x = two * two;
  f[0] = (m * vec2(g, two)).x;  // => ?
  f[1] = two + two;  // => 4
}

// COMPILE:
// STORES: as marked
// RUN:
