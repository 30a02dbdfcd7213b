#version 460
#include "prelude.glsl"
struct Pair { uint low; uint high[2]; };

void split(uint whole, out Pair pair) { pair = Pair(whole & 3, uint[](whole >> 2, 5)); }
void bump(inout uint value, uint by) { value += by; }

void main() {
  Pair pair;
  split(14, pair);
  bump(pair.high[1], 1);
  o[0] = pair.low;  // => 2
  o[1] = pair.high[0] * pair.high[1];  // => 18
  bump(pair.low, x);
  o[2] = pair.low;  // => ?
}

// COMPILE: -O
// STORES: as marked
// NOT: OpFunctionCall | OpVariable * Function | OpCompositeConstruct
// RUN:
