// Only lane y of the vector that goes round the loop is ever used.
#version 460
#include "prelude.glsl"

void main() {
  uvec4 state = v[0];
  for (uint i = 0; i < y; ++i) {
    state.x = bitfieldReverse(state.x);
    state = state * x + state;
  }
  o[0] = state.y;
}

// COMPILE: -O
// NOT: OpBitReverse | OpCompositeInsert
// RUN:
