// Some trips would index out of range or divide by zero, if their guard let them.
#version 460
#extension GL_EXT_control_flow_attributes : require
#include "prelude.glsl"

void main() {
  uint values[2] = uint[](x, y);
  uvec2 lanes = uvec2(y, x);
  [[unroll]] for (int i = -1; i < 3; ++i) {
    if (uint(i) < y - 1) o[i + 1] = values[i] + (lanes * 2)[i] + 12 / uint(2 - i);
  }
}

// COMPILE: -O
// NOT: OpLoopMerge
// RUN:
