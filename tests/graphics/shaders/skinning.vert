#version 450
#extension GL_EXT_buffer_reference : require
// Matrices from every kind of block, and each kind of output.
layout(constant_id = 5) const uint BONES = 2;
layout(buffer_reference, std430) readonly buffer Offsets { vec4 of[4]; };
layout(push_constant) uniform Push { Offsets offsets; uint flags; } push;
layout(binding = 0) uniform Camera { mat4 view; } camera;
layout(binding = 1) readonly buffer Skeleton { mat4 bones[]; };
layout(binding = 2) uniform sampler2D heights;
layout(location = 0) in vec3 position;
layout(location = 1) in uvec4 joints;
layout(location = 2) in mat2 warp;
layout(location = 0) out vec2 uv[2];
layout(location = 2) flat out ivec2 identity;
layout(location = 3) out mat3 frame;
out gl_PerVertex { vec4 gl_Position; float gl_PointSize; float gl_ClipDistance[2]; };

void main() {
  vec4 moved = vec4(position, 1.0) + push.offsets.of[joints.w];
  for (uint i = 0; i < BONES; ++i) moved = bones[joints[i]] * moved;
  gl_Position = moved;
  gl_PointSize = textureLod(heights, position.xy, 0.0).r;
  gl_ClipDistance[0] = position.x;
  gl_ClipDistance[1] = position.z;
  uv[0] = position.xy;
  uv[1] = warp * position.yz;
  identity = ivec2(gl_VertexIndex + gl_InstanceIndex, push.flags & joints.z);
  frame = mat3(camera.view);
}
