#version 460
layout(constant_id = 0) const bool TINTED = false;
layout(location = 0) in vec4 position;
layout(location = 1) in vec3 tint;
layout(location = 0) out vec3 colour;

void main() {
  gl_Position = position;
  if (TINTED) colour = tint;
}

// COMPILE:
// SIG: entry main Vertex *
// SIG: main input position f32x4 location=0
// SIG: main input tint f32x3 location=1
// SIG: main output colour f32x3 location=0
// HAS: BuiltIn Position
// STORES: ?
