// A counter that grows must not keep its first range, nor take a step for each value.
#version 460
#include "prelude.glsl"
void main() {
  uint big = 0, wrapped = 0;
  uint8_t byte = uint8_t(250);
  for (uint i = 0; i < x * 100; ++i) {
    if (i > 600) ++big;
    byte += uint8_t(1);
    if (byte < uint8_t(250)) ++wrapped;
  }
  o[0] = big;  // => ?
  o[1] = wrapped;  // => ?
  o[2] = uint((x & 15) < 16);  // => 1
  o[3] = uint(x % 10 + 1 == 0);  // => 0
}

// COMPILE:
// STORES: as marked
// RUN:
