// Other invocations write these between one invocation's store and its load.
#version 460
#include "prelude.glsl"
layout(local_size_x = 4) in;
shared uint counter;
shared uint last;

void main() {
  uint id = gl_LocalInvocationIndex;
  counter = 1;
  last = 1;
  barrier();
  atomicAdd(counter, 2);
  if (id == 3) last = 2;
  barrier();
  o[id] = counter;  // => ?
  n[id] = int(last);  // => ?
}

// COMPILE:
// STORES: as marked
// COUNT: 2 OpControlBarrier
// RUN:
