#version 460
#include "prelude.glsl"
layout(constant_id = 0) const uint FORM = 0;

void main() {
  const uint bound = x;
  uint unused = 0, i = 0;
  if (FORM == 0) {
    for (; i < bound; ++i) {
      for (uint j = bound; j != i; j -= 3) unused += j;
    }
    for (uint j = 0; j < 100; j += 2) unused += j;
  }
  // These two never end for some bounds.
  if (FORM == 1) for (; i <= bound; ++i) unused += i;
  if (FORM == 2) for (; i < bound; i += 2) unused += i;
  if (FORM == 3) for (; i < bound; ++i) unused += i;
  o[0] = FORM == 3 ? i : 1;
}

// COMPILE: -O
// NOT: OpLoopMerge
// COMPILE: -O --spec FORM=1
// HAS: OpLoopMerge
// COMPILE: -O --spec FORM=2
// HAS: OpLoopMerge
// COMPILE: -O --spec FORM=3
// RUN: 0=3
