#version 460
// A surface whose features are chosen for each material. What is switched off loses its texture.

layout(constant_id = 0) const bool NORMAL_MAP = false;
layout(constant_id = 1) const bool ALPHA_TEST = false;
layout(constant_id = 2) const uint LIGHTS = 1;

struct Light {
  vec3 direction;
  vec3 colour;
};

layout(binding = 0) uniform Scene {
  Light lights[4];
  uint fog_mode;
  float fog_density;
} scene;
layout(binding = 1) uniform sampler2D albedo;
layout(binding = 2) uniform sampler2D normals;

layout(location = 0) in vec2 uv;
layout(location = 1) in float depth;
layout(location = 2) in mat3 tangent_frame;
layout(location = 0) out vec4 colour;

float visibility() {
  float thickness = scene.fog_density * depth;
  if (scene.fog_mode == 1) return exp(-thickness);
  if (scene.fog_mode == 2) return exp(-thickness * thickness);
  return 1.0;
}

void main() {
  vec4 base = texture(albedo, uv);
  if (ALPHA_TEST && base.a < 0.5) discard;

  vec3 normal = tangent_frame[2];
  if (NORMAL_MAP) normal = tangent_frame * (texture(normals, uv).xyz * 2.0 - 1.0);
  normal = normalize(normal);

  vec3 lit = vec3(0);
  for (uint i = 0; i < LIGHTS; ++i) {
    lit += scene.lights[i].colour * max(dot(normal, scene.lights[i].direction), 0.0);
  }
  colour = vec4(mix(vec3(0.5), base.rgb * lit, visibility()), base.a);
}
