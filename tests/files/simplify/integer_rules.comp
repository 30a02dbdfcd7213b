#version 460
#include "prelude.glsl"

void main() {
  const uint a = x, b = y;
  o[0] = ((a + 1) * 12 + b) - ((a + 2) * 12 + b) + a;
  o[1] = (b >> 3) >> 4;
  o[2] = a - a / 5 * 5;
  // Together these shift by more than the width, which one shift cannot.
  o[3] = (b << 20) << 20;
  n[0] = int(uint(s) + a);
}

// COMPILE: -O
// NOT: OpIMul
// COUNT: 1 OpShiftRightLogical
// COUNT: 2 OpShiftLeftLogical
// COUNT: 1 OpUMod
// NOT: OpUDiv | OpBitcast
// RUN: in=4000000007,4000000003,-5
