// GLSLC: -g
#version 460
#include "prelude.glsl"
layout(constant_id = 0) const bool FAST = true;

uint twice(uint value) { return value * 2; }

void main() {
  uint value = x;
  if (FAST) value = twice(value);
  o[0] = value;
}

// COMPILE:
// HAS: OpLine
// HAS: OpSource
// HAS: OpName %main "main"
// RUN:
// COMPILE: --strip-debug --spec FAST=false
// NOT: OpLine | OpNoLine | OpSource* | OpString | OpName | OpMemberName | OpModuleProcessed
// RUN: 0=0
