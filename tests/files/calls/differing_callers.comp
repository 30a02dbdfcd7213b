#version 460
#include "prelude.glsl"
layout(constant_id = 0) const bool RARE = false;

void put(uint slot, uint value, uint always) { o[slot] = value + x; n[slot] = int(always); }
uint noisy(uint k) { atomicAdd(o[10], k); return 4; }

void main() {
  put(0, 1, 5);
  put(1, 2, 5);
  if (RARE) put(2, 3, 6);
  o[2] = noisy(1) + noisy(2);
}

// A call whose result is known still has its effects.
// COMPILE:
// HAS: OpStore * %int_5
// HAS: OpStore * %uint_8
// HAS: OpAtomicIAdd
// RUN:
// COMPILE: --spec RARE=true
// RUN: 0=1
