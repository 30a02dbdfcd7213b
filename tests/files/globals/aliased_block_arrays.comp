// Both arrays of blocks are the same memory, so the store is seen through `reader`.
// TARGET: vulkan1.3
#version 450
#extension GL_EXT_shared_memory_block : require
layout(local_size_x = 1) in;
shared Writer { uint word; } writer[2];
shared Reader { uint word; } reader[2];
layout(binding = 0) buffer Result { uint seen; } result;

void main() {
  writer[0].word = 4242;
  barrier();
  result.seen = reader[0].word;
}

// COMPILE:
// HAS: OpStore * %uint_4242
// SIG: entry main GLCompute size=1,1,1 push=0 shared=8
