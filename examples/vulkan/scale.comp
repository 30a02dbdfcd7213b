#version 460
// Multiplies each number by a gain, and may add a bias. Without the bias, its set is not needed.

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const bool BIASED = false;

layout(push_constant) uniform Parameters {
  uint count;
  float gain;
} p;
layout(set = 0, binding = 0) readonly buffer Source { float values[]; } source;
layout(set = 0, binding = 3) writeonly buffer Target { float values[]; } target;
layout(set = 1, binding = 0) readonly buffer Bias { float values[]; } bias;

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i >= p.count) return;
  float value = source.values[i] * p.gain;
  if (BIASED) value += bias.values[i];
  target.values[i] = value;
}
