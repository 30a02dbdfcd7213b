// Local variables keep the front end from folding these itself.
#version 460
#include "prelude.glsl"
void main() {
  uint a = 100, b = 7, top = 0xffffffff;
  int m = -7, k = 2;
  o[0] = a + b * 2;  // => 114
  o[1] = b - a;  // => 4294967203
  o[2] = top * top;  // => 1
  o[3] = a / b + a % b;  // => 16
  o[4] = (a << b) ^ (top >> 28) | (a & b);  // => 12815
  o[5] = ~a;  // => 4294967195
  n[0] = m / k;  // => -3
  n[1] = m >> 1;  // => -4
  n[2] = -m;  // => 7
  n[3] = abs(m) + sign(m) + min(m, k) + max(m, k) + clamp(m, -3, 3);  // => -2
  o[6] = min(a, top) + max(a, b) + clamp(a, 1u, 9u);  // => 209
  n[4] = findLSB(a) + 10 * findMSB(a) + 100 * findMSB(m) + 1000 * bitCount(a);  // => 3262
  o[7] = bitfieldReverse(b);  // => 3758096384
  o[8] = bitfieldExtract(a, 2, 3);  // => 1
  n[5] = bitfieldExtract(m, 1, 3);  // => -4
  o[9] = bitfieldInsert(a, b, 8, 2);  // => 868
  o[10] = uint(m < k) + 2 * uint(uint(m) < b) + 4 * uint(a >= a) + 8 * uint(m > k);  // => 5
  bool yes = a != b, no = a == b;
  o[11] = uint(yes && no) + 2 * uint(yes || no) + 4 * uint(yes ^^ no) + 8 * uint(!no);  // => 14
}

// COMPILE:
// STORES: as marked
// NOT: Function %* | OpLoad
// RUN:
