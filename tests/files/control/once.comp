#version 460
#include "prelude.glsl"
layout(constant_id = 0) const bool LEAVE = false;

void main() {
  uint value = 1;
  do {
    value += 1;
  } while (false);
  o[0] = value;
  do {
    if (x > y) {
      if (LEAVE || s < 0) break;
      o[1] = 1;
    }
    if (x == 2) continue;
    value = 7;
  } while (LEAVE && value == 0);
  o[2] = value;
}

// COMPILE:
// STORES: 2 1 ?
// RUN:
// RUN: in=7,3,5
// RUN: in=2,3
// COMPILE: --spec LEAVE=true
// STORES: 2 ?
// RUN: 0=1
// RUN: 0=1 in=1,3
