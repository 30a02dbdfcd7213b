// TARGET: vulkan1.3
#version 460
#include "prelude.glsl"
layout(local_size_x_id = 0, local_size_z = 3) in;

void main() { o[gl_LocalInvocationIndex] = gl_LocalInvocationID.x < 8 ? 1 : 2; }

// COMPILE: --spec 0=8
// SIG: version 1.6
// SIG: entry main GLCompute size=8,1,3 *
// STORES: 1
// RUN: 0=8

// An open size bounds nothing.
// COMPILE: --keep-spec 0
// HAS: LocalSizeId
// STORES: ?
// RUN: 0=16

// COMPILE: --spec 0=0
// ERROR: workgroup size is 0x*0=0
