#version 460
#include "prelude.glsl"
struct Light { vec3 colour; int kind; };
layout(push_constant) uniform Push {
  uint count;
  uint stride[3];
  Light light;
  bool fast;
} p;
layout(binding = 2) uniform Frame { mat2 turn; uint64_t time; };

void main() {
  o[0] = p.count * 2;
  o[1] = p.stride[0];
  o[2] = p.stride[1];
  o[3] = p.stride[y - 3];
  Light copy = p.light;
  n[0] = copy.kind;
  f[0] = copy.colour.y;
  f[1] = copy.colour.x;
  o[4] = p.fast ? 1 : 2;
  f[2] = turn[1].x;
  w[0] = time;
}

// COMPILE: --bind p.count=4096 --bind p.stride[0]=9
// STORES: 8192 9 ? ? ? ? ? ? ? ?
// SIG: push_constant 0.0 p count=1 size=36 used loaded
// SIG: field p.count u32 offset=0 size=4 unused
// SIG: field p.stride[] u32 offset=4 size=4 3x4 used
// RUN: push=4096,9,8,7,0.5,1.5,2.5,-1,1

// COMPILE: --bind p.light.kind=-1 --bind p.light.colour[1]=1.5 --bind p.fast=1 --bind Frame.turn[1][0]=3 --bind Frame.time=0x100000000
// STORES: ? ? ? ? -1 1.5 ? 1 3 4294967296
// NO-SIG: * Frame *
// RUN: push=4096,9,8,7,0.5,1.5,2.5,-1,1 uniform=1.0,2.0,0,0,3.0,4.0,0,0,0,1

// COMPILE: --bind Frame.turn[1][0]=3 --bind Frame.time=1 --keep-bindings
// SIG: uniform_buffer 0.2 Frame count=1 size=40 used

// COMPILE: --bind p.cuont=1
// ERROR: p.cuont*p.count
// COMPILE: --bind count=1
// ERROR: p.count
// COMPILE: --bind p.stride[3]=1
// ERROR: p.stride[3]
// COMPILE: --bind p.stride=1
// ERROR: p.stride[
// COMPILE: --bind p.light=1
// ERROR: p.light.
// COMPILE: --bind p.stride[-1]=1
// ERROR: p.stride
// COMPILE: --bind p.stride[4294967296]=1
// ERROR: p.stride
// COMPILE: --bind p.count=-1
// ERROR: p.count*u32
// COMPILE: --bind Out.o[0]=1
// ERROR: Out.o[0]*writ
