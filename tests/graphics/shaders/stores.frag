#version 450
// No target: all that shows is in a storage buffer and a storage image.
layout(binding = 0) buffer Tally { uint count; float sums[]; } tally;
layout(binding = 1, rgba8) uniform image2D canvas;
layout(location = 0) in Varyings { vec2 uv; flat uint step; } varyings;

void main() {
  ivec2 pixel = ivec2(gl_FragCoord.xy);
  atomicAdd(tally.count, varyings.step);
  if (pixel.x == pixel.y && pixel.x < tally.sums.length()) tally.sums[pixel.x] += varyings.uv.x;
  imageStore(canvas, pixel, imageLoad(canvas, pixel).bgra * varyings.uv.y);
}
