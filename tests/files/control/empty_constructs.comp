#version 460
#include "prelude.glsl"
void main() {
  uint unused = 0;
  if (x > y) unused = x * y;
  switch (x) {
    case 1: unused += 1; break;
    default: unused += 2;
  }
  for (uint i = 0; i < y; ++i) unused += i;
  o[0] = 1;
}

// Code whose only effect is a value that nothing uses goes, branches included.
// COMPILE:
// NOT: OpSelectionMerge | OpSwitch | OpIMul
// RUN:
