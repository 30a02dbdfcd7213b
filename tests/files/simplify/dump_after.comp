#version 460
#include "prelude.glsl"

void main() {
  uint value = x;
  if (value > 3) value += 2;
  o[0] = value;
}

// COMPILE: -O --dump-after idle-loops
// HAS: OpPhi
// RUN:
// COMPILE: -O --dump-after if-conversion
// HAS: OpSelect
// RUN:
// COMPILE: -O --dump-after unrol
// ERROR: no pass "unrol"*inline, promote, fold
// COMPILE: --dump-after unroll
// ERROR: without -O
// COMPILE: --dump-after promote
// HAS: OpPhi
// NOT: OpVariable * Function
// RUN:
