#version 460
#include "prelude.glsl"
layout(constant_id = 0) const int COUNT = 4;

void main() {
  uint values[COUNT];
  values[x] = 1;
  o[0] = values[y];
}

// COMPILE: --spec COUNT=-1
// ERROR: COUNT
// COMPILE: --spec COUNT=0
// ERROR: COUNT
// COMPILE: --spec COUNT=2
// HAS: OpTypeArray
