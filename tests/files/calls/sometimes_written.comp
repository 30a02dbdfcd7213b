#version 460
#include "prelude.glsl"
void maybe(inout uint value, bool when) {
  if (!when) return;
  value = 9;
}

void main() {
  uint kept = 1, changed = 1;
  maybe(kept, x < y);
  maybe(changed, x > y);
  o[0] = kept;  // => ?
  o[1] = changed;  // => ?
}

// COMPILE:
// STORES: as marked
// RUN:
