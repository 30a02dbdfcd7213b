#version 460
layout(vertices = 3) out;
layout(location = 0) patch out float weight;
layout(location = 1) patch out Whole { vec4 centre; float size; } whole;
layout(location = 3) out Corner { vec4 place; vec2 uv; } corners[];

void main() {
  weight = 1;
  whole.size = 2;
  corners[gl_InvocationID].uv = vec2(0);
}

// COMPILE:
// SIG: main output weight f32 location=0 patch
// SIG: main output whole struct location=1 patch
// SIG: main output whole.size f32 location=2 patch
// SIG: main output corners struct[3] location=3
// SIG: main output corners.uv f32x2 location=4
