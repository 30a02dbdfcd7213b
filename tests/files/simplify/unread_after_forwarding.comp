#version 460
#include "prelude.glsl"

void main() {
  uint table[4];
  const uint at = x & 3;
  table[at] = y;
  o[0] = table[at];
}

// COMPILE: -O
// NOT: OpVariable * Function
// RUN: in=7,3
