// OpBitReverse stands for an instruction that no grammar has yet. Code that holds one is not copied,
// and the rest is optimised around it.
// DISGUISE: opcode 204
#version 460
#extension GL_EXT_control_flow_attributes : require
#include "prelude.glsl"

uint known(uint a) { return a * 3; }
uint reversed(uint a) { return bitfieldReverse(known(a)); }

void main() {
  o[0] = reversed(x) + reversed(y) + known(y);
  [[unroll]] for (uint i = 1; i < 4; ++i) o[i] = bitfieldReverse(known(more[i]));
  [[unroll]] for (uint i = 4; i < 8; ++i) o[i] = more[i];
}

// COMPILE: -O
// COUNT: 2 OpFunctionCall
// COUNT: 1 OpLoopMerge
// COUNT: 2 OpBitReverse
// RUN:
