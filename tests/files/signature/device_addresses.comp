#version 460
#extension GL_EXT_buffer_reference : require
layout(constant_id = 0) const bool FOLLOW = true;
layout(buffer_reference) buffer Node;
layout(buffer_reference, std430) buffer Node { Node next; float value; };
layout(push_constant) uniform Push { float x; Node y; } p;
layout(binding = 0) buffer Heads { float total; Node heads[]; };

void main() {
  total = p.x;
  if (FOLLOW) p.y.next.value = heads[1].next.next.value;
}

// COMPILE:
// HAS: OpTypeForwardPointer
// SIG: untraced
// SIG: push_constant 0.0 p count=1 size=16 used loaded
// SIG: field p.y pointer offset=8 size=8 used
// SIG: field Heads.heads[] pointer offset=8 size=8 0x8 used
// SIG: entry main * push=16 shared=0 untraced
// COMPILE: --spec FOLLOW=false
// NO-SIG: *untraced
// SIG: field p.y pointer offset=8 size=8 unused
// COMPILE: --bind p.y=4096
// ERROR: p.y
