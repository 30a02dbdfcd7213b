#version 460
struct Pair { dvec3 wide; float narrow; };
in Surface {
  layout(location = 4) vec3 normal;
  layout(location = 9, component = 2) vec2 uv;
} surface;
layout(location = 1, component = 3) in float fog;
layout(location = 10) in Run {
  mat3 turn;
  flat Pair pair;
  layout(location = 20) float a[2];
  flat int b;
} run;
layout(location = 0, index = 0) out vec4 colour;
layout(location = 0, index = 1) out vec4 weight;

void main() {
  colour = vec4(surface.normal * fog, run.b);
  weight = colour;
}

// COMPILE:
// SIG: main input surface struct
// SIG: main input surface.normal f32x3 location=4
// SIG: main input surface.uv f32x2 location=9 component=2
// SIG: main input fog f32 location=1 component=3
// SIG: main input run.turn f32x3x3 location=10
// SIG: main input run.pair struct location=13
// SIG: main input run.pair.wide f64x3 location=13
// SIG: main input run.pair.narrow f32 location=15
// SIG: main input run.a f32[2] location=20
// SIG: main input run.b i32 location=22
// SIG: main output colour f32x4 location=0
// SIG: main output weight f32x4 location=0 index=1
