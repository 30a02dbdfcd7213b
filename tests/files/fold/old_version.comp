// SPIR-V 1.0 has no select on a struct and no scalar condition for vectors.
// TARGET: vulkan1.0
#version 460
struct Pair { uvec2 a; uint b; };
layout(constant_id = 0) const uint K = 2;
layout(binding = 0) buffer Out { uvec2 o; };
layout(binding = 1) readonly buffer In { uint x; };

void main() {
  Pair pair;
  if (x > K) {
    pair = Pair(uvec2(K, 1), 3);
  } else {
    pair = Pair(uvec2(4, K), 3);
  }
  o = pair.a + pair.b;
}

// COMPILE:
// SIG: version 1.0
// SIG: storage_buffer 0.0 Out * used stored output
// SIG: storage_buffer 0.1 In * used loaded
// RUN:
