#version 460
#include "prelude.glsl"

void main() {
  const uvec4 a = v[0] + x, b = v[1] * y;
  v[2] = uvec4(a.x, a.y, a.z, a.w);
  v[3] = uvec4(a.wz, b.y, b.x).wzyx;
  v[4] = uvec4(b.xyz, 1);
  uvec4 c = a;
  c.x = b.w;
  c.y = b.z;
  v[5] = c;
}

// COMPILE: -O
// NOT: OpCompositeExtract | OpCompositeInsert
// COUNT: 3 OpVectorShuffle
// RUN:
