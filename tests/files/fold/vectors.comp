#version 460
#include "prelude.glsl"
struct Nest { uint a; uvec2 b[2]; };

void main() {
  uvec4 a = uvec4(1, 2, 3, 4);
  uvec2 half_known = uvec2(x, 9);
  v[0] = a * 2 + a.wzyx;  // => (6,7,8,9)
  a.y = 20;
  a.zw = a.xy;
  v[1] = a;  // => (1,20,1,20)
  o[0] = half_known.y;  // => 9
  o[1] = half_known.x;  // => ?
  o[2] = uvec4(half_known, a.xy).w;  // => 20
  bvec4 small = lessThan(a, uvec4(5));
  v[2] = mix(a, uvec4(7), small);  // => (7,20,7,20)
  o[3] = uint(any(small)) + 2 * uint(all(small));  // => 1
  uint lane = 1;
  o[4] = (a + 1)[lane];  // => 21
  Nest nest = Nest(x, uvec2[](a.xy, half_known));
  Nest copy = nest;
  o[5] = copy.b[0].y + copy.b[1].y;  // => 29
}

// COMPILE:
// STORES: as marked
// RUN:
