// With one side unknown, these differ from their textbook answers for NaN, infinity or -0.
#version 460
#include "prelude.glsl"
void main() {
  float zero = 0.0, one = 1.0, value = g;
  f[0] = value * zero;  // => ?
  f[1] = value / value;  // => ?
  f[2] = value - value;  // => ?
  f[3] = mod(value, one);  // => ?
  f[4] = value + zero;  // => ?
  o[0] = uint(value == value);  // => ?
  f[5] = zero / value;  // => ?
}

// COMPILE:
// STORES: as marked
// HAS: OpFAdd
// HAS: OpFMod
// RUN:
