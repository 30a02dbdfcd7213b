// NumWorkgroups is at least 1, but its low bits may all be 0.
#version 460
#include "prelude.glsl"
void main() {
  uint groups = gl_NumWorkGroups.x;
  o[0] = uint(uint16_t(groups) * 64us != 0us);
  o[1] = uint(uint8_t(groups) != uint8_t(0));
  o[2] = uint(unpack16(groups).x != 0us);
  o[3] = uint(unpack16(groups).y != 0us);
  o[4] = uint(int(groups) > 0);
}

// COMPILE:
// STORES: ? ? ? ? ?
// COMPILE: --max-workgroups 1024
// STORES: ? ? * * 1
// RUN: groups=1024
// COMPILE: --max-workgroups 255
// STORES: 1 1 * * 1
// RUN: groups=255
