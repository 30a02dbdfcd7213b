#version 460
#include "prelude.glsl"
layout(constant_id = 0) const int MODE = 0;

void main() {
  uint value = 0;
  for (uint i = 0; i < y; ++i) {
    switch (MODE) {
      case 0:
        if (x > i + 5) break;
        value += 1;
      case 1:
      case -1:
        value += 10;
        break;
      case 2:
        if (i == 1) continue;
      default:
        value += 100;
      case 3:
        value += 1000;
    }
    value *= 2;
  }
  o[0] = value;
}

// COMPILE:
// NOT: %uint_100 | %uint_1000
// RUN:
// COMPILE: --spec MODE=-1
// NOT: OpSwitch | %uint_100 | %uint_1000
// RUN: 0=-1
// COMPILE: --spec MODE=2
// NOT: %uint_10
// RUN: 0=2
// COMPILE: --spec MODE=3
// NOT: OpSwitch | %uint_100
// RUN: 0=3
// COMPILE: --spec MODE=9
// RUN: 0=9
// COMPILE: --keep-spec MODE
// RUN: 0=2
