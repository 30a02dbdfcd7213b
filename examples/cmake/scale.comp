#version 450

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const bool CLAMP = false;

layout(push_constant) uniform Parameters { float factor; } p;
layout(binding = 0) buffer Values { float values[]; };

void main() {
  float value = values[gl_GlobalInvocationID.x] * p.factor;
  if (CLAMP) value = clamp(value, 0.0, 1.0);
  values[gl_GlobalInvocationID.x] = value;
}
