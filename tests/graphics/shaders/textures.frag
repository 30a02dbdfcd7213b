#version 450
// Each kind of texture that is sampled or fetched, with a target for each group.
layout(binding = 0) uniform sampler1D ramp;
layout(binding = 1) uniform sampler2D planes[2];
layout(binding = 2) uniform sampler2DArray layers;
layout(binding = 3) uniform sampler3D volume;
layout(binding = 4) uniform samplerCube sky;
layout(binding = 5) uniform sampler2DShadow shadow;
layout(set = 1, binding = 0) uniform texture2D apart;
layout(set = 1, binding = 1) uniform sampler its_sampler;
layout(set = 1, binding = 2) uniform usampler2D labels;
layout(set = 1, binding = 3) uniform samplerBuffer table;
layout(set = 1, binding = 4) uniform sampler2DMS samples;
layout(set = 2, binding = 0, input_attachment_index = 1) uniform subpassInput earlier;
layout(location = 0) in vec3 at;
layout(location = 0) out vec4 sampled;
layout(location = 1) out vec4 fetched;
layout(location = 3) out uvec2 label;

void main() {
  ivec2 pixel = ivec2(gl_FragCoord.xy);
  sampled = textureLod(ramp, at.x, 0.0) + texture(planes[1], at.xy) + textureLod(layers, at, 1.0) +
            textureLod(volume, at, 0.0) + textureLod(sky, at, 0.0) + textureLod(shadow, at, 0.0) +
            textureLod(sampler2D(apart, its_sampler), at.yz, 0.0);
  fetched = texelFetch(table, pixel.x) + texelFetch(samples, pixel, 2) + subpassLoad(earlier);
  label = texelFetch(labels, pixel, 0).xy;
}
