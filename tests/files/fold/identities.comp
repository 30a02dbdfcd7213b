#version 460
#include "prelude.glsl"
void main() {
  uint zero = 0, one = 1, ones = 0xffffffff, a = x;
  bool no = false, yes = true, maybe = a > y;
  o[0] = a * one + zero;  // => ?
  o[1] = (a | zero) ^ zero;  // => ?
  o[2] = (a & ones) >> zero;  // => ?
  o[3] = (a - zero) / one;  // => ?
  o[4] = a & zero;  // => 0
  o[5] = zero * a;  // => 0
  o[6] = a | ones;  // => 4294967295
  o[7] = a % one;  // => 0
  o[8] = uint(no && maybe);  // => 0
  o[9] = uint(maybe || yes);  // => 1
  o[10] = maybe ? one : one;  // => 1
  o[11] = maybe ? a : a;  // => ?
  o[12] = yes ? a : zero;  // => ?
  v[0] = uvec4(a) * uvec4(zero);  // => (0,0,0,0)
}

// COMPILE:
// STORES: as marked
// NOT: OpIMul | OpIAdd | OpISub | OpUDiv | OpUMod | OpBitwise* | OpShift* | OpSelect | OpUGreaterThan
// RUN:
