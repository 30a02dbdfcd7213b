#version 460
#include "prelude.glsl"

// Nothing is left to fold after the rewrite, but the two factors must go.
void main() { o[0] = x * 1000 * 1001; }

// COMPILE: -O
// HAS: OpConstant %uint 1001000
// NOT: OpConstant %uint 1000 | OpConstant %uint 1001
// RUN: in=7
