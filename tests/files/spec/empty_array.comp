#version 460
#include "prelude.glsl"
layout(constant_id = 0) const uint ROWS = 4;
layout(constant_id = 1) const uint SPARE = 4;
layout(constant_id = 2) const bool CACHED = false;
shared uint cache[ROWS - SPARE + 0 * ROWS];

void main() {
  if (CACHED) {
    cache[x] = y;
    o[0] = cache[y];
  }
  o[1] = 1;
}

// COMPILE:
// NOT: Workgroup
// STORES: 1

// COMPILE: --spec CACHED=true
// ERROR: ROWS
// ERROR: SPARE

// COMPILE: --spec CACHED=true --spec ROWS=20
// SIG: entry main * shared=64
