#version 460
#include "prelude.glsl"
layout(constant_id = 0) const uint TILE = 16;

void main() {
  o[0] = x / TILE;
  o[1] = x % TILE;
  v[0] = uvec4(x, y, x, y) / uvec4(TILE, 2, 4, 1);
  w[0] = (uint64_t(x) << 33) / (uint64_t(TILE) << 30);
  o[2] = uint(uint16_t(x) % uint16_t(TILE));
  // Signed division rounds towards zero, and a shift would not.
  n[0] = s / int(TILE);
}

// COMPILE:
// NOT: OpUDiv | OpUMod
// HAS: OpSDiv
// RUN: in=1000,99,-5
// COMPILE: --spec TILE=12
// HAS: OpUDiv
// HAS: OpUMod
// RUN: in=1000,99,-5 0=12
