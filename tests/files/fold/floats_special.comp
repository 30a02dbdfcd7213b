#version 460
#include "prelude.glsl"
void main() {
  float zero = 0.0, tiny = uintBitsToFloat(1), least = uintBitsToFloat(0x00800000), one = 1.0;
  uint nan_bits = 0x7fc12345;
  float nan = uintBitsToFloat(nan_bits);
  o[0] = floatBitsToUint(-zero);  // => 2147483648
  o[1] = floatBitsToUint(-zero * one);  // => 2147483648
  // A device may or may not flush denormals, and a NaN's bits are its own.
  f[0] = tiny + tiny;  // => ?
  f[1] = least * 0.5;  // => ?
  o[2] = uint(tiny == zero);  // => ?
  o[3] = floatBitsToUint(nan + one);  // => ?
  f[2] = min(nan, one);  // => ?
}

// COMPILE:
// STORES: as marked
