#version 460
#include "prelude.glsl"
struct Shape { uint rows; uint columns; };
layout(push_constant) uniform Push { Shape shape; uint flags[2]; } p;
layout(constant_id = 0) const uint WHICH = 1;

uint rows_of(Shape shape) { return shape.rows + shape.columns * 0; }

void main() {
  o[0] = rows_of(p.shape);
  o[1] = p.flags[WHICH];
  uint flags[2] = p.flags;
  o[2] = flags[1];
  o[3] = flags[x & 1];
}

// COMPILE: --bind p.shape.rows=6 --bind p.flags[1]=8
// STORES: 6 8 8 ?
// RUN: push=6,7,9,8
// RUN: push=6,7,9,8 in=0
// COMPILE: --bind p.flags[1]=8 --strip-debug
// STORES: ? 8 8 ?
// NOT: OpName | OpMemberName
