#version 460
#include "prelude.glsl"
layout(constant_id = 0) const uint MODE = 1;

uint by_value(const uint k) { return k * 2; }
uint by_pointer(uint k) { return k + by_value(k); }
void hand_out(out uint result, uint k) { result = k + 1; }
void bump(inout uvec2 pair) { pair.x += 10; }
uint early(uint mode, uint other) {
  if (mode == 1) return 40;
  return other;
}

void main() {
  o[0] = by_pointer(MODE);  // => 3
  uint result;
  hand_out(result, MODE);
  o[1] = result;  // => 2
  uvec2 pair = uvec2(1, 2);
  bump(pair);
  o[2] = pair.y;  // => 2
  o[4] = pair.x;  // => *
  o[3] = early(MODE, x);  // => 40
}

// COMPILE:
// STORES: as marked
// NOT: OpIMul
// RUN:
// COMPILE: --spec MODE=2
// STORES: 6 3 2 * ?
// RUN: 0=2
