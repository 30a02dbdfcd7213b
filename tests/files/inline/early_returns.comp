#version 460
#include "prelude.glsl"

uint in_arms(uint a) {
  if (a < 4) return 1;
  o[1] += a;
  if (a < 8) return 2;
  return a * a;
}

// Both arms of the outer `if` may go on, so the rest cannot move into one.
uint with_break(uint a) {
  if (a > 2) {
    if (a > 6) return 9;
    o[2] += a;
  }
  return a + o[2];
}

uint from_loops(uint a) {
  for (uint i = 0; i < y; ++i) {
    for (uint j = 0; j < y; ++j) {
      switch (i * 3 + j) {
        case 4: if (a == 7) return 40; break;
        case 7: if (a == 3) return 70; break;
      }
      o[3] += j;
    }
  }
  return o[3];
}

uint from_switch(uint a) {
  switch (a) {
    case 3: return 30;
    case 7: o[4] += 1;
  }
  return o[4];
}

void main() {
  o[8] = in_arms(x) + in_arms(y) + in_arms(more[0]);
  o[9] = with_break(x) + with_break(y) + with_break(y - 2);
  o[10] = from_loops(x) + from_loops(y) + from_loops(more[0]);
  o[11] = from_switch(x) + from_switch(y) + from_switch(more[0]);
}

// COMPILE: -O
// NOT: OpFunctionCall | OpVariable * Function
// COUNT: 6 OpLoopMerge
// RUN:
// COMPILE: -O --dump-after inline
// COUNT: 1 OpFunctionEnd
// HAS: OpVariable * Function
// RUN:
// COMPILE:
// COUNT: 12 OpFunctionCall
