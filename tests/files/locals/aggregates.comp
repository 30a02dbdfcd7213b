#version 460
#include "prelude.glsl"
struct Inner { uvec2 pair; uint list[3]; };
struct Outer { uint known; uint unknown; Inner inner; };
layout(constant_id = 0) const uint AT = 1;

void main() {
  Outer a;
  a.known = 5;
  a.unknown = x;
  a.inner.pair.y = 6;
  a.inner.pair.x = y;
  a.inner.list = uint[](1, x, 3);
  if (x > y) a.unknown += 1;
  Outer b = a;
  b.inner.list[2] += b.known;
  o[0] = b.known + b.inner.pair.y;  // => 11
  o[1] = b.unknown + b.inner.list[1];  // => ?
  o[2] = a.inner.list[2] * 10 + b.inner.list[2];  // => 38
  mat2 m = mat2(1, 2, 3, 4);
  m[1].x = g;
  f[0] = m[1].y;  // => 4
  uint by_constant[4];
  by_constant[AT] = 8;
  by_constant[AT + 1] = x;
  o[3] = by_constant[AT];  // => 8
}

// COMPILE:
// STORES: as marked
// NOT: OpVariable * Function
// RUN:
