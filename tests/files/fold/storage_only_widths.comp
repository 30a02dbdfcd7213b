// Without the Int8, Int16 and Float16 capabilities there can be no constant of those types.
#version 460
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
layout(push_constant) uniform Push { uint16_t narrow; float16_t real; } p;
layout(binding = 0) buffer Out { uint wide; float real; float16_t h; uint16_t u; uint8_t b; };

void main() {
  uint count = 300;
  float value = 1.5;
  wide = uint(p.narrow);
  real = float(p.real);
  h = float16_t(value);
  u = uint16_t(count);
  b = uint8_t(count);
}

// COMPILE:
// NOT: OpCapability Int16 | OpCapability Float16 | OpCapability Int8
// RUN: push=9S,0x4000S
// COMPILE: --bind p.narrow=9 --bind p.real=2
// STORES: 9 2 * * *
// NOT: OpCapability Int16 | OpCapability Float16 | OpCapability Int8
// RUN: push=9S,0x4000S
