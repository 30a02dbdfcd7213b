#version 460
#include "prelude.glsl"
layout(constant_id = 0) const uint BETWEEN = 0;
shared float cells[4];
float own[4];

void main() {
  const uint k = x & 3, other = y & 3;
  own[k] = cells[k] = float(other);
  cells[0] += 1.0;
  const float first = cells[k] + own[k] + f[k];
  if (BETWEEN == 1) barrier();
  if (BETWEEN == 2) atomicAdd(o[0], 1);
  if (BETWEEN == 3) own[other] = 2.0;
  if (BETWEEN == 4) f[other] = 2.0;
  if (BETWEEN == 5) n[other] = 2;
  if (BETWEEN == 6) modf(float(other) + 1.5, own[other]);
  if (BETWEEN == 7 && k == other) cells[other] = 5.0;
  d[0] = first * (cells[k] + own[k] + f[k]);
}

// The loads that are left without anything between: cells[0], cells[k] and f[k].
// COMPILE: -O
// COUNT: 3 OpLoad %float
// RUN:
// COMPILE: -O --spec BETWEEN=1
// COUNT: 5 OpLoad %float
// COMPILE: -O --spec BETWEEN=2
// COUNT: 5 OpLoad %float
// COMPILE: -O --spec BETWEEN=3
// COUNT: 4 OpLoad %float
// RUN: 0=3
// COMPILE: -O --spec BETWEEN=4
// COUNT: 4 OpLoad %float
// RUN: 0=4
// COMPILE: -O --spec BETWEEN=5
// COUNT: 3 OpLoad %float
// COMPILE: -O --spec BETWEEN=6
// RUN: 0=6
// COMPILE: -O --spec BETWEEN=7
// COUNT: 4 OpLoad %float
// RUN: 0=7
