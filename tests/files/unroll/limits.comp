#version 460
#extension GL_EXT_control_flow_attributes : require
#include "prelude.glsl"
layout(constant_id = 0) const uint MARKED = 0;
layout(constant_id = 1) const uint PLAIN = 0;
layout(constant_id = 2) const uint KEPT = 0;
layout(constant_id = 3) const uint JUMPING = 0;

void main() {
  uint sum = x;
  [[unroll]] for (uint i = 0; i < MARKED; ++i) sum = sum * sum + y;
  for (uint i = 0; i < PLAIN; ++i) sum = sum * sum + y;
  [[dont_unroll]] for (uint i = 0; i < KEPT; ++i) sum = sum * sum + y;
  [[unroll]] for (uint i = 0; i < JUMPING; ++i) { if (sum == y) break; sum = sum * sum + y; }
  o[0] = sum;
}

// COMPILE: -O --spec MARKED=1024
// NOT: OpLoopMerge
// COUNT: 1024 OpIMul
// COMPILE: -O --spec MARKED=1025
// COUNT: 1 OpLoopMerge * Unroll
// COMPILE: -O --spec JUMPING=8
// NOT: OpLoopMerge
// RUN: 3=8
// COMPILE: -O --spec JUMPING=200
// COUNT: 1 OpLoopMerge * Unroll
// Without the hint, and under -Os, a loop is unrolled only where the code shrinks.
// COMPILE: -O --spec PLAIN=2
// NOT: OpLoopMerge
// RUN: 1=2
// COMPILE: -O --spec PLAIN=12
// COUNT: 1 OpLoopMerge
// COMPILE: -Os --spec MARKED=2
// NOT: OpLoopMerge
// COMPILE: -Os --spec MARKED=12
// COUNT: 1 OpLoopMerge
// COMPILE: -O --spec KEPT=1
// COUNT: 1 OpLoopMerge * DontUnroll
