// Splitting may not cost time or memory for each element of a type that takes a few words to spell.
#version 460
#include "prelude.glsl"
void main() {
  uint huge[1000][1000][1000];
  huge[1][2][3] = 4;
  huge[3][2][1] = x;
  o[0] = huge[1][2][3] + huge[3][2][1];
}

// COMPILE:
// STORES: ?
