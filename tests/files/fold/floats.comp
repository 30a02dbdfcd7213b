#version 460
#include "prelude.glsl"
void main() {
  float a = 1.5, b = -0.25, c = 2.5;
  double p = 0.5lf, q = 3.0lf;
  float16_t h = 1.5hf;
  int m = -3;
  uint bits = 0x40400000;
  f[0] = a + b * c;  // => 0.875
  f[1] = a / b;  // => -6
  f[2] = -b;  // => 0.25
  d[0] = p * q - q;  // => -1.5
  f[3] = float(h * h + h);  // => 3.75
  d[1] = double(a);  // => 1.5
  f[4] = float(q);  // => 3
  f[5] = float(m);  // => -3
  n[0] = int(-c);  // => -2
  o[0] = uint(c);  // => 2
  f[6] = uintBitsToFloat(bits);  // => 3
  o[1] = floatBitsToUint(a);  // => 1069547520
  o[2] = uint(a < c) + 2 * uint(a == b) + 4 * uint(a != b) + 8 * uint(a >= c);  // => 5
  f[7] = abs(b) + sign(b);  // => -0.75
  f[8] = floor(b) + 2 * ceil(a) + 4 * trunc(-c);  // => -5
  f[9] = roundEven(c);  // => 2
  f[10] = min(a, b) + max(a, c) + clamp(c, 0.0, 1.0);  // => 3.25
  f[11] = step(a, c);  // => 1
  f[12] = (vec2(a, b) * c).y;  // => -0.625
  o[3] = packHalf2x16(vec2(a, c));  // => 1090534912
  f[13] = fma(a, c, b);  // => 3.5
  // The specification lets round() take a half either way, and only bounds the error of these.
  f[14] = round(c);  // => ?
  f[15] = sin(a);  // => ?
  f[16] = pow(a, c);  // => ?
}

// COMPILE:
// STORES: as marked
// RUN:
