// The count is a specialisation constant or a bound field, and then the array becomes values.
#version 460
#extension GL_EXT_control_flow_attributes : require
#include "prelude.glsl"
layout(constant_id = 0) const uint TILE = 2;
layout(push_constant) uniform Push { uint count; uint weights[4]; } p;

void main() {
  uint sums[TILE];
  [[unroll]] for (uint i = 0; i < TILE; ++i) sums[i] = more[i];
  [[unroll]] for (uint k = 0; k < p.count; ++k) {
    [[unroll]] for (uint i = 0; i < TILE; ++i) sums[i] = sums[i] * p.weights[k] + x;
  }
  [[unroll]] for (uint i = 0; i < TILE; ++i) o[i] = sums[i];
}

// COMPILE: -O --spec TILE=4
// COUNT: 1 OpLoopMerge
// COUNT: 5 OpPhi
// NOT: OpVariable * Function
// RUN: 0=4 push=3,5,6,7,8
// COMPILE: -O --spec TILE=3 --bind p.count=2 --bind p.weights[0]=5 --bind p.weights[1]=6
// NOT: OpLoopMerge | OpVariable * Function | PushConstant
// RUN: 0=3 push=2,5,6,7,8
// COMPILE: -O --keep-spec TILE
// COUNT: 4 OpLoopMerge
// RUN: 0=3 push=2,5,6,7,8
