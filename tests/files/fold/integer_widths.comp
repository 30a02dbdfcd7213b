#version 460
#include "prelude.glsl"
void main() {
  int16_t minus_one = -1s, zero = 0s;
  i16vec2 pair = i16vec2(-1, 0);
  uint8_t byte = uint8_t(200);
  int8_t low = int8_t(-128);
  uint64_t big = 0xffffffffffffffful;
  int64_t negative = -5l;
  o[0] = uint(minus_one == zero + -1s);  // => 1
  o[1] = uint(uint16_t(minus_one));  // => 65535
  o[2] = pack32(u16vec2(pair));  // => 65535
  n[0] = packInt2x16(pair);  // => 65535
  o[3] = uint(byte + byte);  // => 144
  n[1] = int(int8_t(byte));  // => -56
  n[2] = int(low - int8_t(1));  // => 127
  n[3] = int(low >> 7);  // => -1
  w[0] = big * 16ul + 17ul;  // => 1
  w[1] = uint64_t(negative / 2l);  // => 18446744073709551614
  w[2] = uint64_t(int64_t(minus_one));  // => 18446744073709551615
  o[4] = unpack32(big).y;  // => 268435455
  o[5] = uint(unpack8(uint(big) - 1u).x);  // => 254
  // A new narrow literal must be extended as its type's sign says, or the module is invalid.
  n[4] = int(int16_t(s) * (minus_one + minus_one));  // => ?
  o[6] = uint(uint16_t(x) ^ uint16_t(minus_one + minus_one));  // => ?
}

// COMPILE:
// STORES: as marked
// RUN:
