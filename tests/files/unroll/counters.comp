#version 460
#extension GL_EXT_control_flow_attributes : require
#include "prelude.glsl"

void main() {
  uint sum = 0;
  [[unroll]] for (int i = 3; i >= 0; --i) sum = sum * 10 + i;
  o[0] = sum;  // => 3210
  sum = 0;
  [[unroll]] for (uint8_t i = uint8_t(254); i != uint8_t(2); ++i) sum += i;
  o[1] = sum;  // => 510
  sum = 0;
  [[unroll]] for (uint step = 8; step > 0; step >>= 1) sum += step;
  o[2] = sum;  // => 15
  uint i = 0;
  [[unroll]] while (i < 10) { i += 3; ++i; }
  o[3] = i;  // => 12
  uint a = 0, b = 1, trips = 0;
  [[unroll]] do { const uint old = a; a = b; b = old; } while (++trips < 5);
  o[4] = a * 2 + b;  // => 2
  [[unroll]] while (true) { trips += 2; if (trips > 10) break; ++a; }
  o[5] = trips * 10 + a;  // => 113
}

// COMPILE: -O
// STORES: as marked
// NOT: OpLoopMerge | OpBranch
// RUN:
