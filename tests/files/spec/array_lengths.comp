#version 460
#include "prelude.glsl"
layout(constant_id = 0) const uint ROWS = 2;
layout(constant_id = 1) const uint COLUMNS = 3;
shared uint grid[ROWS * COLUMNS + 2];
shared uint alike[8];
shared uint also_alike[ROWS * 4];

void main() {
  grid[x] = 1;
  alike[x] = 2;
  also_alike[x] = 3;
  o[0] = grid[x] + alike[x] + also_alike[x];
  o[1] = grid.length();
}

// INSPECT:
// SIG: entry main * shared=96

// COMPILE:
// STORES: * 8
// SIG: entry main * shared=96
// RUN:

// COMPILE: --spec ROWS=10
// SIG: entry main * shared=320
// RUN: 0=10
