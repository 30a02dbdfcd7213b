#version 460
#extension GL_EXT_control_flow_attributes : require
#include "prelude.glsl"
layout(constant_id = 0) const uint FORM = 0;

void main() {
  uint i = 0, sum = 0;
  if (FORM == 0) {
    [[unroll]] for (; i < 4; ++i) { if (more[i] > x + 5) break; sum += more[i]; }
  } else if (FORM == 1) {
    [[unroll]] for (; i < 4; ++i) { if (more[i] == x + 5) continue; sum += more[i]; }
  } else if (FORM == 2) {
    [[unroll]] for (; i < 4; ++i) {
      if (more[i] == x + 4) continue;
      if (more[i] > x + 5) break;
      sum += more[i];
    }
  } else {
    [[unroll]] for (; i < 4; ++i) { if (more[i] > x + 5) { o[2] = i; return; } sum += more[i]; }
  }
  o[0] = sum;
  o[1] = i;
}

// COMPILE: -O
// NOT: OpLoopMerge
// RUN:
// RUN: in=70,0,0,0,1,2,3,4
// COMPILE: -O --spec FORM=1
// NOT: OpLoopMerge | OpSwitch
// RUN: 0=1
// A break cannot leave two switches, so a loop stays around the trips. It never repeats.
// COMPILE: -O --spec FORM=2
// COUNT: 1 OpLoopMerge
// NOT: Unroll
// RUN: 0=2
// RUN: 0=2 in=70,0,0,0,1,74,3,4
// COMPILE: -O --spec FORM=3
// NOT: OpLoopMerge
// RUN: 0=3
// COMPILE: -O --spec FORM=2 --dump-after unroll
// RUN: 0=2
