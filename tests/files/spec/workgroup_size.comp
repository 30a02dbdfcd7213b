// Nothing refers to the WorkgroupSize constant, and it still sets the size.
#version 460
#include "prelude.glsl"
layout(local_size_x_id = 0, local_size_y = 2) in;

void main() { o[gl_LocalInvocationIndex] = 1; }

// INSPECT:
// SIG: entry main GLCompute size=1,2,1 *

// COMPILE: --spec 0=8
// HAS: BuiltIn WorkgroupSize
// SIG: entry main GLCompute size=8,2,1 *
// RUN: 0=8

// COMPILE: --spec 0=8 --strip-debug
// RUN: 0=8

// COMPILE: --keep-spec 0
// RUN: 0=16

// COMPILE: --spec 0=0
// ERROR: workgroup size is 0x*0=0
