// LocalSizeId stands for an unknown mode, whose operands are constants that nothing else uses.
// TARGET: vulkan1.3
// DISGUISE: opcode 331 word 2 value 38
#version 460
#include "prelude.glsl"
layout(local_size_x_id = 0, local_size_y = 3) in;

void main() { o[gl_LocalInvocationIndex] = uint(gl_LocalInvocationID.x < 1); }

// COMPILE: --spec 0=5
// STORES: ?
// NOTE: 61478
// RUN: 0=5
