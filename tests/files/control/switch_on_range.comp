// Only some cases can be reached, and one of them falls into one that otherwise cannot.
#version 460
#include "prelude.glsl"
void main() {
  uint value = 0;
  switch (x & 3) {
    case 7: value += 1;
    case 3: value += 10;
    case 8: value += 100;
    default: value += 1000;
    case 0: value += 10000; break;
    case 9: value = 5;
  }
  o[0] = value;
}

// COMPILE:
// RUN:
// RUN: in=0
// RUN: in=1
