#version 460
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_ray_query : require
layout(set = 1, binding = 0) uniform sampler filtering;
layout(set = 0, binding = 9) uniform texture2D picture;
layout(set = 0, binding = 1) uniform sampler2D layers[6];
layout(set = 0, binding = 2, r32ui) uniform uimage2D counts;
layout(set = 0, binding = 3, rgba8) uniform image2D written;
layout(set = 0, binding = 4, rgba8) uniform image2D measured;
layout(set = 0, binding = 5) uniform samplerBuffer texels;
layout(set = 0, binding = 6, r32f) uniform imageBuffer cells;
layout(set = 0, binding = 7, input_attachment_index = 0) uniform subpassInput below;
layout(set = 0, binding = 8) uniform accelerationStructureEXT world;
layout(set = 2, binding = 0) uniform texture2D unbounded[];
layout(location = 2) flat in ivec2 at;
layout(location = 0) in vec3 ignored[2];
layout(location = 0) out vec4 colour;
layout(location = 1) out uint never_written;

vec4 look(texture2D t, sampler with) { return texture(sampler2D(t, with), gl_FragCoord.xy); }

void main() {
  imageAtomicAdd(counts, at, 1);
  imageStore(written, imageSize(measured), imageLoad(cells, 0));
  rayQueryEXT query;
  rayQueryInitializeEXT(query, world, 0, 0xff, vec3(0), 0, vec3(1), 1);
  colour = look(picture, filtering) + texture(layers[1], vec2(0)) + texelFetch(texels, 0) +
           subpassLoad(below) + texture(sampler2D(unbounded[at.x], filtering), vec2(0)) +
           float(rayQueryProceedEXT(query));
}

// COMPILE:
// SIG: capability RayQueryKHR
// SIG: extension SPV_KHR_ray_query
// SIG: combined_image_sampler 0.1 layers count=6 size=0 used loaded
// SIG: storage_image 0.2 counts count=1 size=0 used atomic output
// SIG: storage_image 0.3 written count=1 size=0 used stored output
// SIG: storage_image 0.4 measured count=1 size=0 used
// SIG: uniform_texel_buffer 0.5 texels count=1 size=0 used loaded
// SIG: storage_texel_buffer 0.6 cells count=1 size=0 used loaded
// SIG: input_attachment 0.7 below count=1 size=0 used loaded
// SIG: acceleration_structure 0.8 world count=1 size=0 used*
// SIG: sampled_image 0.9 picture count=1 size=0 used loaded
// SIG: sampler 1.0 filtering count=1 size=0 used*
// SIG: sampled_image 2.0 unbounded count=0 size=0 used loaded
// SIG: entry main Fragment size= push=0 shared=0
// HAS: OpRayQueryInitializeKHR
// HAS: OpEntryPoint * %ignored
// HAS: OpEntryPoint * %never_written
// COMPILE:
// SIG: main input at i32x2 location=2
// COMPILE:
// SIG: main input ignored f32x3[2] location=0
// COMPILE:
// SIG: main input gl_FragCoord f32x4 FragCoord
// SIG: main output never_written u32 location=1
