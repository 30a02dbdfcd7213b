#version 460
#include "prelude.glsl"

uint twice(uint value) { return value + value; }
uint spoil(uint value) { value += 1; return value; }
uint pass_on(uint value) { return twice(value) + spoil(value) + value; }
uint first_above(uint limit) {
  for (uint i = 0; i < 9; ++i) {
    uint square = i * i;
    if (square > limit) return square;
  }
  return limit;
}

void main() {
  uint three = 3;
  o[0] = pass_on(three);  // => 13
  // One store, which does not come before the load on every path.
  uint earlier;
  for (uint i = 0; i < x + 4; ++i) {
    uint next = twice(i + x);
    if (i == 1) earlier = next;
    if (i == 3) o[1] = earlier;  // => ?
  }
  // One store, whose last value is read after the loop.
  uint last, count = 0;
  do { last = twice(count + x); } while (++count < x + 3);
  o[2] = last + first_above(x + 10);  // => ?
}

// COMPILE: -O
// STORES: as marked
// NOT: OpFunctionCall | OpVariable * Function
// RUN:
// COMPILE: -O --dump-after inline
// NOT: OpName * "three" | OpName * "next" | OpName * "square" | OpName * "last"
// HAS: OpName * "earlier"
// HAS: OpName * "count"
// RUN:
