// What the GLSL tests write and read. A RUN gives x = 7, y = 3, s = -5, g = 1.5, more = 11 to 18.
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(binding = 0) buffer Out {
  uint o[64];
  int n[64];
  float f[64];
  uint64_t w[32];
  double d[32];
  uvec4 v[8];
};

layout(binding = 1) readonly buffer In {
  uint x;
  uint y;
  int s;
  float g;
  uint more[8];
};
