#version 460
layout(constant_id = 0) const bool CUT = true;
layout(location = 0) in float alpha;
layout(location = 0) out float colour;

float shade() {
  if (CUT) discard;
  return 1.0;
}
void clip() { if (alpha < 0.5) discard; }

void main() {
  clip();
  colour = shade();
}

// COMPILE:
// COUNT: 2 OpKill
// SIG: main output colour f32 location=0
// COMPILE: --spec CUT=false
// COUNT: 1 OpKill
// STORES: 1
