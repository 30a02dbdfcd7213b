#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_scalar_block_layout : require
struct Light { vec3 colour; uint8_t flags[2]; };
layout(set = 1, binding = 0, std140) uniform Frame {
  float time;
  layout(row_major) mat2x3 turn;
  mat3 basis;
  int steps[4][2];
} frame;
layout(set = 0, binding = 5, scalar) buffer Scene {
  float16_t exposure;
  double range;
  Light lights[];
} scene;
layout(set = 0, binding = 1) buffer Huge { uint cells[100000][1000]; };
layout(push_constant) uniform Push { layout(offset = 16) int only; };

void main() { scene.lights[only].colour.x = frame.basis[1][2]; }

// INSPECT:
// SIG: capability Shader
// SIG: push_constant 0.0 Push count=1 size=20 used loaded
// SIG: field Push.only i32 offset=16 size=4 used
// SIG: storage_buffer 0.1 Huge count=1 size=400000000 used
// SIG: field Huge.cells[][] u32 offset=0 size=4 100000x4000 1000x4 unused
// SIG: storage_buffer 0.5 scene count=1 size=16 used stored output
// SIG: field scene.exposure f16 offset=0 size=2 unused
// SIG: field scene.range f64 offset=8 size=8 unused
// SIG: field scene.lights[].colour[] f32 offset=16 size=4 0x16 3x4 used
// SIG: field scene.lights[].flags[] u8 offset=28 size=1 0x16 2x1 unused
// SIG: uniform_buffer 1.0 frame count=1 size=* used loaded
// SIG: field frame.time f32 offset=0 size=4 unused
// SIG: field frame.turn[][] f32 offset=16 size=4 2x4 3x16 unused
// SIG: field frame.basis[][] f32 offset=64 size=4 3x16 3x4 used
// SIG: field frame.steps[][] i32 offset=112 size=4 4x32 2x16 unused
// SIG: entry main GLCompute size=1,1,1 push=20 shared=0

// COMPILE:
// NO-SIG: * Huge *
// SIG: field frame.steps[][] i32 offset=112 size=4 4x32 2x16 unused
// COMPILE: --keep-bindings
// SIG: storage_buffer 0.1 Huge * used
