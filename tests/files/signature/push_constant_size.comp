// The fields end at byte 6, and a push-constant range is a multiple of 4.
#version 450
#extension GL_EXT_shader_16bit_storage : require
layout(push_constant) uniform Push {
  uint count;
  uint16_t step;
} p;
layout(binding = 0) buffer Result { uint value; } result;

void main() { result.value = p.count * uint(p.step); }

// COMPILE:
// SIG: push_constant 0.0 p count=1 size=6 used loaded
// SIG: entry main * push=8 *
