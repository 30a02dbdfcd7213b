// None of these is exact for every operand.
#version 460
#include "prelude.glsl"

void main() {
  const float a = g;
  f[0] = a * 0.0;
  f[1] = (a + 0.1) + 0.2;
  f[2] = a / 3.0;
  f[3] = a - a;
  o[0] = uint(!(a < 2.0));
}

// COMPILE: -O
// COUNT: 1 OpFMul
// COUNT: 2 OpFAdd
// COUNT: 1 OpFDiv
// COUNT: 1 OpFSub
// HAS: OpFOrdLessThan
// RUN: in=0,0,0,0x7FC00000
