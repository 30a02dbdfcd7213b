#version 460
#include "prelude.glsl"
layout(constant_id = 0) const bool WAIT = true;

void main() {
  uint turns = 0;
  while (WAIT) atomicAdd(o[0], ++turns);
  o[1] = turns;
}

// COMPILE:
// HAS: OpLoopMerge
// HAS: OpAtomicIAdd
// STORES:
// COMPILE: --spec WAIT=false
// NOT: OpLoopMerge
// STORES: 0
