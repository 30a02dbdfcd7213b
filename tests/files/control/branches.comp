#version 460
#include "prelude.glsl"
layout(constant_id = 0) const uint MODE = 0;

uint only_for_mode_two() { return more[y] * 12345; }

void main() {
  uint value;
  if (MODE == 0) {
    value = 10;
  } else if (MODE == 1) {
    if (x > y) return;
    value = 20;
  } else {
    value = only_for_mode_two();
  }
  if (value > 15 && x > 1) o[1] = 1;
  o[0] = value;
}

// COMPILE:
// STORES: 10
// COUNT: 1 OpLabel
// NOT: OpPhi | OpSelectionMerge | %only_for_mode_two* | %uint_12345 | %In | OpTypeBool | %value
// SIG: instructions 6
// RUN:
// COMPILE: --spec MODE=1
// STORES: 1 20
// RUN: 0=1 in=2,3
// COMPILE: --spec MODE=2
// RUN: 0=2
