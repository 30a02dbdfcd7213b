// Printing is non-semantic too, but it is what the author asked the shader to do.
#version 460
#include "prelude.glsl"
#extension GL_EXT_debug_printf : require

void main() {
  uint known = 2;
  debugPrintfEXT("%u", x * known);
  o[0] = known;
}

// COMPILE:
// HAS: OpExtInst
// HAS: OpString "%u"
// STORES: 2
// COMPILE: --strip-debug
// STORES: 2
