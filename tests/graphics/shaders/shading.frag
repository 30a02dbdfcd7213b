#version 450
// Constants and fields choose the code that runs, around a discard and derivatives.
layout(constant_id = 0) const bool FOG = false;
layout(constant_id = 1) const int LIGHTS = 3;
layout(constant_id = 2) const float CUT = 0.125;
struct Light { vec3 direction; float power; };
layout(binding = 0) uniform Lighting { Light lights[3]; int mode; } lighting;
layout(push_constant) uniform Push { layout(offset = 16) vec4 tint; } push;
layout(location = 0) in vec3 normal;
layout(location = 1) flat in ivec2 material;
layout(location = 2) noperspective in float height;
layout(location = 0) out vec4 colour;
layout(location = 1) out vec2 slope;
layout(location = 2) out int kind;

void main() {
  slope = vec2(dFdx(height), fwidth(normal.y));
  if (height < CUT) discard;
  float light = 0.0;
  for (int i = 0; i < LIGHTS; ++i) {
    light = max(light, normal[i] * lighting.lights[i].power);
  }
  colour = FOG ? min(push.tint, height) : max(push.tint, light);
  switch (lighting.mode) {
    case 0: kind = material.x; break;
    case 1: kind = material.y; break;
    default: kind = material.x - material.y;
  }
  kind += gl_FrontFacing ? 16 : 32;
  gl_FragDepth = fract(height);
}
