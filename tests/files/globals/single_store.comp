// The shape of translated Metal function constants and HLSL statics.
#version 460
#include "prelude.glsl"
layout(constant_id = 0) const uint FLAGS = 5;
uint flags = FLAGS;
uint copied = flags;
bool fast = (copied & 4) != 0;
uvec3 lanes;

uint deep() { return fast ? copied : x; }
uint shallow() { return deep() + lanes.y; }

void main() {
  lanes.x = x;
  lanes.y = flags + 1;
  o[0] = shallow();  // => 11
  o[1] = lanes.x;  // => ?
  o[2] = lanes.y;  // => 6
}

// COMPILE:
// STORES: as marked
// NOT: %flags | %copied | %fast
// RUN:
// COMPILE: --spec FLAGS=1
// STORES: ? ? 2
// RUN: 0=1
