// Every path through a continue construct must reach the back edge, so one call stays.
// TARGET: vulkan1.1
#version 460
layout(location = 0) in float alpha;
layout(location = 0) out vec4 colour;

float checked(float value) {
  if (value < 0.25) discard;
  return value;
}

void never_returns() { discard; }

void main() {
  colour = vec4(checked(alpha));
  for (float left = alpha; left > 0.5; left = checked(left - 1.0)) colour.x += left;
  if (alpha > 7.0) never_returns();
}

// COMPILE: -O
// COUNT: 1 OpFunctionCall
// COUNT: 3 OpKill
// COUNT: 2 OpFunctionEnd
