// A tensor is read, written, or only asked for its size.
// TARGET: vulkan1.3
#version 460
#extension GL_ARM_tensors : require
layout(binding = 0) uniform tensorARM<int, 1> source;
layout(binding = 1) uniform tensorARM<int, 1> target;
layout(binding = 2) uniform tensorARM<int, 1> measured[2];

void main() {
  uint at[1] = uint[](gl_GlobalInvocationID.x);
  int value;
  tensorReadARM(source, at, value);
  tensorWriteARM(target, at, value + int(tensorSizeARM(measured[1], 0)));
}

// COMPILE:
// SIG: * 0.0 source count=1 size=0 used loaded
// SIG: * 0.1 target count=1 size=0 used stored output
// SIG: * 0.2 measured count=2 size=0 used
