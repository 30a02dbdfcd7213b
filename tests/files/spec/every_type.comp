#version 460
#include "prelude.glsl"
layout(constant_id = 0) const bool B = true;
layout(constant_id = 1) const int8_t I8 = int8_t(-3);
layout(constant_id = 2) const uint8_t U8 = uint8_t(200);
layout(constant_id = 3) const int16_t I16 = -300s;
layout(constant_id = 4) const uint16_t U16 = 60000us;
layout(constant_id = 5) const int I32 = -70000;
layout(constant_id = 6) const uint64_t U64 = 0x100000000ul;
layout(constant_id = 7) const float16_t F16 = 0.5hf;
layout(constant_id = 8) const float F32 = 2.5;
layout(constant_id = 9) const double F64 = -8.0lf;

void main() {
  o[0] = B ? 1 : 0;
  n[0] = int(I8);
  o[1] = uint(U8);
  n[1] = int(I16);
  o[2] = uint(U16);
  n[2] = I32;
  w[0] = U64;
  f[0] = float(F16);
  f[1] = F32;
  d[0] = F64;
}

// INSPECT:
// SIG: spec 0 B bool true
// SIG: spec 1 I8 i8 -3
// SIG: spec 2 U8 u8 200
// SIG: spec 3 I16 i16 -300
// SIG: spec 4 U16 u16 60000
// SIG: spec 5 I32 i32 -70000
// SIG: spec 6 U64 u64 4294967296
// SIG: spec 7 F16 f16 0.5
// SIG: spec 8 F32 f32 2.5
// SIG: spec 9 F64 f64 -8

// COMPILE:
// STORES: 1 -3 200 -300 60000 -70000 4294967296 0.5 2.5 -8
// NOT: OpSpecConstant*
// NO-SIG: spec *
// NOTE: none
// RUN:

// COMPILE: --spec B=false --spec I8=-128 --spec 2=0xff --spec I16=-1 --spec U16=1 --spec I32=5 --spec U64=18446744073709551615 --spec F16=-2 --spec F32=1e3 --spec 9=0.25
// STORES: 0 -128 255 -1 1 5 18446744073709551615 -2 1000 0.25
// RUN: 0=0 1=-128B 2=255B 3=-1S 4=1S 5=5 6=-1L 7=0xc000S 8=1000.0 9=0.25L

// Raw bits: any that are set make a bool true, and those past the width or for no constant go.
// COMPILE: --spec-bits 0=2 --spec-bits 1=0x1ff --spec-bits 3=0x8000 --spec-bits 4=0xffff0002 --spec-bits 8=0x3f800000 --spec-bits 99=1
// STORES: 1 -1 200 -32768 2 -70000 4294967296 0.5 1 -8

// An open constant's new default is a literal, extended as its type's sign says.
// COMPILE: --keep-spec all --spec I8=-1 --spec U16=65535 --spec B=false
// HAS: OpSpecConstant %char -1
// HAS: OpSpecConstant %ushort 65535
// SIG: spec 0 B bool false
// RUN: 0=1 1=9B 4=9S

// COMPILE: --spec U8=256
// ERROR: U8
// ERROR: 0 to 255
// COMPILE: --spec U16=-1
// ERROR: U16
// COMPILE: --spec I32=1.5
// ERROR: I32
// COMPILE: --spec B=maybe
// ERROR: true or false
// COMPILE: --spec F16=70000
// ERROR: F16
// COMPILE: --spec U65=1
// ERROR: U65*U64
// COMPILE: --spec 99=1
// ERROR: 99
// COMPILE: --keep-spec F33
// ERROR: F33*F32

// Two spellings of one constant may not disagree.
// COMPILE: --spec I32=1 --spec 5=2
// ERROR: I32
