// Each element of an array of blocks is a buffer of its own.
#version 460
#include "prelude.glsl"
layout(binding = 2) uniform Frame { uint time; } frames[2];

void main() {
  o[0] = frames[0].time;
  o[1] = frames[1].time;
}

// INSPECT:
// SIG: uniform_buffer 0.2 frames count=2 size=4 used loaded
// SIG: field frames[].time u32 offset=0 size=4 2x0 used
// COMPILE: --bind frames[1].time=5
// STORES: ? 5
// COMPILE: --bind frames[2].time=5
// ERROR: index 2 is out of range
