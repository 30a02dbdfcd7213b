// Vulkan counts a resource in an entry point's list as used, whether or not code refers to it.
#version 450
layout(constant_id = 0) const bool ADD_SPARE = false;
layout(binding = 0) buffer Total { float value; } total;
layout(binding = 1) readonly buffer Spare { float value; } spare;

void main() { total.value = ADD_SPARE ? total.value + spare.value : 1.0; }

// COMPILE: --keep-bindings
// SIG: storage_buffer 0.1 spare count=1 size=4 used
// SIG: field spare.value * unused
// SIG: main uses spare
// COMPILE:
// NO-SIG: * spare *
