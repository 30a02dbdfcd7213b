#version 460
#extension GL_EXT_control_flow_attributes : require
#include "prelude.glsl"
layout(constant_id = 0) const uint FORM = 0;

void main() {
  uint sum = 0;
  [[unroll]] for (uint i = 0; i < 4; ++i) {
    [[unroll]] for (uint j = i; j < (FORM == 0 ? 4 : y); ++j) sum = sum * 3 + i + j;
  }
  o[0] = sum;
}

// The inner count comes from the outer counter.
// COMPILE: -O
// NOT: OpLoopMerge | OpIMul
// RUN:
// The inner loop stays, and so is not repeated.
// COMPILE: -O --spec FORM=1
// COUNT: 2 OpLoopMerge
// RUN: 0=1
