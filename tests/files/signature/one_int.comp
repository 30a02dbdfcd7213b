#version 460
layout(push_constant) uniform Push { int count; } p;
layout(binding = 0) buffer Out { int o; };

void main() { o = p.count; }

// COMPILE:
// SIG: push_constant 0.0 p count=1 size=4 used loaded
// SIG: entry main * push=4 *
// COMPILE: --bind p.count=1
// NO-SIG: push_constant *
// SIG: entry main * push=0 *
