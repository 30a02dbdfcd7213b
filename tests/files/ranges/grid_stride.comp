#version 460
#include "prelude.glsl"
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { uint work; } p;

void main() {
  uint groups = gl_NumWorkGroups.x;
  uint stride = groups * 64;
  o[0] = uint(groups > p.work + groups - 1);
  o[1] = uint(stride > p.work + stride - 1);
}

// COMPILE:
// STORES: ? ?
// NumWorkgroups * 64 may wrap to 0, and 0 > 0 - 1 is false.
// COMPILE: --bind p.work=0
// STORES: 1 ?
// RUN: push=0 groups=2
// COMPILE: --bind p.work=0 --max-workgroups 65535
// STORES: 1 1
// RUN: push=0 groups=2
// COMPILE: --bind p.work=0 --max-workgroups 67108863
// STORES: 1 1
// COMPILE: --bind p.work=0 --max-workgroups 67108864
// STORES: 1 ?
// COMPILE: --bind p.work=2 --max-workgroups 65535
// RUN: push=2 groups=2
