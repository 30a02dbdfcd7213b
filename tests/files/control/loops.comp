#version 460
#include "prelude.glsl"
layout(constant_id = 0) const uint TRIPS = 0;
layout(constant_id = 1) const bool STOP = true;

void main() {
  for (uint i = 0; i < TRIPS; ++i) o[i] = 100;
  uint sum = 0;
  for (uint i = 0; i < x; i += more[i & 7] - 10) {
    sum += 3;
    if (STOP) break;
  }
  o[10] = sum;
  while (true) {
    sum += y;
    if (sum > 20) break;
    if (STOP) continue;
    sum += 1;
  }
  o[11] = sum;
  for (uint i = 0;; ++i) {
    if (STOP || i == y) {
      o[12] = i;
      return;
    }
  }
}

// The second loop's continue block is dead, and the last loop's merge block never was alive.
// COMPILE:
// STORES: ? ? 0
// NOT: %uint_10*0
// RUN:
// COMPILE: --spec TRIPS=1 --spec STOP=false
// RUN: 0=1 1=0
// COMPILE: --spec TRIPS=3
// RUN: 0=3
