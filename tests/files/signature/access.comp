#version 460
#extension GL_KHR_memory_scope_semantics : require
layout(constant_id = 0) const bool DEBUG = false;
layout(binding = 0) buffer Counter { uint count; };
layout(binding = 1) buffer Sized { uint items[]; };
layout(binding = 2) buffer Both { uint first; uint second; };
layout(binding = 3) buffer Log { uint lines; };
layout(binding = 4) buffer Flag { uint ready; };
shared uvec3 tile[10];
shared uint spare;

void leaf() { second = first + items.length(); }
void branch() { leaf(); }

void main() {
  tile[first].y = atomicLoad(ready, gl_ScopeWorkgroup, 0, 0);
  atomicAdd(count, tile[0].y);
  branch();
  if (DEBUG) lines = spare;
}

// INSPECT:
// SIG: storage_buffer 0.3 Log * used stored output
// SIG: entry main * shared=124

// COMPILE:
// SIG: storage_buffer 0.0 Counter * used atomic output
// SIG: storage_buffer 0.1 Sized count=1 size=0 used
// SIG: storage_buffer 0.2 Both * used loaded stored output
// SIG: storage_buffer 0.4 Flag * used atomic
// SIG: entry main * shared=120
// SIG: main uses Counter atomic output
// SIG: main uses Sized
// SIG: main uses Both loaded stored output
// SIG: main uses Flag atomic
// NO-SIG: *Log*
// NO-SIG: *untraced
// COMPILE: --keep-bindings
// SIG: storage_buffer 0.3 Log * used
