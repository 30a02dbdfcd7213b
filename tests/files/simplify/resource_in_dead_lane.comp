#version 460
#include "prelude.glsl"

layout(binding = 2) readonly buffer Other { uint other; };

void main() {
  uvec2 pair = uvec2(x, other);
  for (uint i = 0; i < y; ++i) pair += uvec2(3, 4);
  o[0] = pair.x;
}

// COMPILE: --keep-spec all
// HAS: Binding 2
// COMPILE: -O
// NOT: Binding 2
