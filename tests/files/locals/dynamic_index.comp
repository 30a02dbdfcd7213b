#version 460
#include "prelude.glsl"
void main() {
  uint list[4] = uint[](1, 2, 3, 4);
  list[y] = 9;
  o[0] = list[3];  // => ?
  uvec4 lanes = uvec4(1, 2, 3, 4);
  lanes[y] = 9;
  o[1] = lanes.w;  // => ?
  uint table[4] = uint[](5, 6, 7, 8);
  o[2] = table[y];  // => ?
  uint never_read[4];
  never_read[y] = 12345;
}

// COMPILE:
// STORES: as marked
// NOT: %uint_12345
// RUN:
