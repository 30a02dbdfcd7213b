#version 460
#include "prelude.glsl"
layout(constant_id = 0) const bool AGAIN = false;
uint mode;

void set_up() { mode = 3; }
uint use() { return mode * 2; }

void main() {
  set_up();
  if (AGAIN) mode = x;
  o[0] = use();
}

// COMPILE:
// STORES: 6
// RUN:
// COMPILE: --spec AGAIN=true
// STORES: ?
// RUN: 0=1
