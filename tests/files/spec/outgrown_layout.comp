// Offsets and strides are fixed at the defaults, so only a block's last array may grow.
#version 460
layout(constant_id = 0) const int TAPS = 4;
layout(constant_id = 1) const int INNER = 2;
layout(constant_id = 2) const int LAST = 1;
layout(constant_id = 3) const int TURNS = 2;
layout(constant_id = 4) const bool TURNED = true;
struct Item { float parts[INNER]; };
layout(binding = 0) buffer Filter { float taps[TAPS]; float gain; float last[LAST]; } f;
layout(binding = 1) buffer Items { Item at[]; } items;
layout(binding = 2, row_major) uniform Turns { mat2x3 by[TURNS]; float scale; } turns;

void main() {
  uint i = gl_GlobalInvocationID.x;
  f.gain = f.taps[i] + f.last[i] + items.at[i].parts[i];
  if (TURNED) f.gain += turns.by[i][0][0];
}

// COMPILE:
// COMPILE: --spec TAPS=2 --spec INNER=1 --spec LAST=100 --spec TURNS=1
// SIG: field f.last[] f32 offset=20 size=4 100x4 used
// COMPILE: --spec TAPS=5
// ERROR: member taps has 16 bytes before member gain, and takes 20 with the constants TAPS=5;
// COMPILE: --spec INNER=3
// ERROR: stride is 8 bytes take 12 bytes with the constants INNER=3;
// COMPILE: --spec TURNS=3
// ERROR: member by has 96 bytes*TURNS=3
// COMPILE: --spec TURNS=3 --spec TURNED=false
// NO-SIG: * turns *
