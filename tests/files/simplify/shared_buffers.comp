// Another invocation may change a coherent buffer at any time.
#version 460
layout(binding = 0) coherent buffer Flags { uint flag; uint seen; };

void main() {
  seen = flag;
  seen = flag + seen;
}

// COMPILE: -O
// COUNT: 3 OpLoad
// COUNT: 2 OpStore
