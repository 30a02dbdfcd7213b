// OpKill stands for an unknown instruction that ends a block.
// DISGUISE: opcode 252
#version 460
layout(constant_id = 0) const float LIMIT = 0.5;
layout(location = 0) in float alpha;
layout(location = 0) out float colour;

void main() {
  float limit = LIMIT;
  if (alpha < limit) discard;
  colour = limit * 2;
}

// COMPILE:
// HAS: OpKill
// STORES: 1
