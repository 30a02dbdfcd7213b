#version 460
#include "prelude.glsl"
void main() {
  uint one = 1, zero = 0, width = 32;
  int least = -2147483647 - 1, minus_one = -1;
  int64_t least_long = -9223372036854775807l - 1l;
  float huge = 3e9, negative = -2.0;
  uint16_t narrow = 1us;
  o[0] = one / zero;  // => ?
  o[1] = one % zero;  // => ?
  n[0] = least / minus_one;  // => ?
  n[1] = least % minus_one;  // => ?
  w[0] = least_long / int64_t(minus_one);  // => ?
  o[2] = one << width;  // => ?
  n[2] = minus_one >> width;  // => ?
  o[3] = uint(narrow << (width / 2));  // => ?
  n[3] = int(huge);  // => ?
  o[4] = uint(negative);  // => ?
  o[5] = bitfieldExtract(one, 30, int(width));  // => ?
  uvec2 pair = uvec2(1, 2);
  o[6] = pair[width];  // => *
}

// COMPILE:
// STORES: as marked
