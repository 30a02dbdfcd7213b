// A volatile load stays though nothing uses it; a plain one goes, and its buffer with it.
#version 460
layout(binding = 0) volatile buffer Watched { uint polled; };
layout(binding = 1) buffer Plain { uint idle; };

void main() {
  uint first = polled;
  uint second = idle;
}

// COMPILE:
// COUNT: 1 OpLoad
// SIG: storage_buffer 0.0 Watched * used loaded
// NO-SIG: * Plain *
