// Every copy has its decorations, and each OpSampledImage stays in the block that uses it.
#version 460
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) uniform texture2D images[];
layout(binding = 1) uniform sampler nearest;
layout(location = 0) flat in ivec2 chosen;
layout(location = 1) in vec2 place;
layout(location = 0) out vec4 colour;

vec2 moved(vec2 from) {
  if (from.x < 0.0) return fwidth(from);
  precise vec2 to = from * place + from;
  return to;
}

vec4 fetch(int index, vec2 at) {
  mediump vec2 rough = at;
  mediump vec2 halved = rough / rough.yx;
  return texture(nonuniformEXT(sampler2D(images[index], nearest)), moved(halved));
}

void main() { colour = fetch(chosen.x, place) + fetch(chosen.y, place.yx); }

// COMPILE: -O
// NOT: OpFunctionCall
// COUNT: 2 OpImageSampleImplicitLod
// COUNT: 2 OpFwidth
// COUNT: 2 OpSelectionMerge
// COUNT: 4 NoContraction
// COUNT: 2 NonUniform
// COUNT: 2 OpFDiv
// HAS: RelaxedPrecision
