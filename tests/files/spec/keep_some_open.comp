#version 460
#include "prelude.glsl"
layout(constant_id = 0) const uint OPEN = 2;
layout(constant_id = 1) const uint TILE = 16;
layout(constant_id = 2) const bool FAST = false;
const uint MIXED = OPEN * TILE + 1;
const uvec2 PAIR = uvec2(OPEN, TILE);

void main() {
  uint scratch[OPEN + TILE];
  scratch[x] = 1;
  scratch[y] = 2;
  o[0] = MIXED;
  o[1] = TILE * 2;
  o[2] = PAIR.x + scratch[x];
  if (FAST) o[3] = 1;
  if (OPEN == 2) o[4] = 4;
}

// COMPILE: --keep-spec OPEN --spec TILE=32
// STORES: ? 64 ? 4
// COUNT: 1 SpecId
// COUNT: 1 OpBranchConditional
// SIG: spec 0 OPEN u32 2
// NO-SIG: spec 1 *
// RUN: 1=32
// RUN: 0=5 1=32

// COMPILE: --keep-spec 0 --keep-spec 2 --spec OPEN=9
// SIG: spec 0 OPEN u32 9
// SIG: spec 2 FAST bool false
// RUN: 0=2 2=1

// COMPILE: --keep-spec all
// COUNT: 3 SpecId
// RUN: 0=3 1=8 2=1

// COMPILE:
// STORES: 33 32 * 4
// NOT: OpSpecConstant* | OpBranchConditional
