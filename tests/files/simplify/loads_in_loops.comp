// The store comes after the load in the text, and before it on the next trip.
#version 460
#include "prelude.glsl"

void main() {
  const uint k = x;
  o[1] = o[k];
  for (uint i = 0; i < y; ++i) {
    n[i] = int(o[k]);
    o[7] = i;
  }
}

// COMPILE: -O
// RUN:
