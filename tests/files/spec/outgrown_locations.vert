#version 460
layout(constant_id = 0) const int COUNT = 2;
layout(location = 0) out vec2 weights[COUNT];
layout(location = 2, component = 2) out vec2 beside;
layout(location = 3) out vec4 colour;

void main() {
  weights[gl_VertexIndex] = beside = vec2(1);
  colour = vec4(1);
}

// COMPILE: --spec COUNT=3
// SIG: main output weights f32x2[3] location=0
// COMPILE: --spec COUNT=4
// ERROR: outputs take location 3 with the constants COUNT=4
