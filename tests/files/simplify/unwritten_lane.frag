// The lane that is never written stays undefined, and does not become a copy of another.
#version 460
layout(location = 0) in vec3 shade;
layout(location = 0) out vec4 colour;

void main() {
  vec4 partial;
  partial.rgb = shade;
  colour = partial;
}

// COMPILE: -O
// HAS: OpUndef %v4float
// HAS: OpVectorShuffle %v4float %* %* 0 1 2 6
