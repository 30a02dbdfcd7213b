// OpBitReverse stands for an instruction that no grammar has yet.
// DISGUISE: opcode 204
#version 460
#include "prelude.glsl"
layout(constant_id = 0) const uint K = 3;

void main() {
  uint known = K + 1;
  uint reversed = bitfieldReverse(known * 5);
  o[0] = reversed + bitfieldReverse(x * known);  // => ?
  if (K == 2) o[1] = bitfieldReverse(y);
  o[2] = known;  // => 4
}

// COMPILE:
// STORES: as marked
// NOT: OpBranchConditional
// NOTE: 61644
// RUN:
