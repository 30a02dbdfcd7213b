#version 460
#include "prelude.glsl"
void main() {
  uint same = 4, sum = 0, a = 1, b = 2;
  for (uint i = 0; i < x; ++i) {
    same = same * 2 - 4;
    sum += i;
    uint swap = a;
    a = b;
    b = swap;
  }
  uint chosen;
  if (x > y) {
    chosen = 6;
  } else {
    chosen = 2 + same;
  }
  o[0] = same;  // => 4
  o[1] = sum;  // => ?
  o[2] = chosen;  // => 6
  o[3] = a * 10 + b;  // => ?
}

// COMPILE:
// STORES: as marked
// NOT: OpVariable * Function
// RUN:
// RUN: in=0,3
