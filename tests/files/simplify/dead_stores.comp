#version 460
#include "prelude.glsl"

void main() {
  const uint k = x;
  o[0] = 1;
  o[1] = 2;  // => 2
  o[0] = 3;  // => 3
  // It may read o[0] or o[1].
  n[0] = int(o[k - 7]);  // => ?
  o[0] = 4;  // => 4
  memoryBarrierBuffer();
  o[0] = 5;  // => 5
  // The store before it does not tell what a load gives, if the index is out of range.
  o[k] = 6;  // => 6
  n[1] = int(o[k]);  // => ?
}

// COMPILE: -O
// STORES: as marked
// RUN:
