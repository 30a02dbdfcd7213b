#version 460
// Reduces each row of a matrix to one number. One source serves every operation and group size.

layout(local_size_x = 64, local_size_x_id = 0) in;
layout(constant_id = 0) const uint GROUP_SIZE = 64;
layout(constant_id = 1) const uint OPERATION = 0;
layout(constant_id = 2) const bool WEIGHTED = false;

const uint SUM = 0, MEAN = 1, MAXIMUM = 2, LENGTH = 3;

layout(push_constant) uniform Shape {
  uint columns;
  uint row_stride;
} p;
layout(binding = 0) readonly buffer Matrix { float cells[]; };
layout(binding = 1) readonly buffer Weights { float weights[]; };
layout(binding = 2) writeonly buffer Totals { float totals[]; };

shared float partial[GROUP_SIZE];

float combine(float a, float b) { return OPERATION == MAXIMUM ? max(a, b) : a + b; }

float term(uint row, uint column) {
  float value = cells[row * p.row_stride + column];
  if (WEIGHTED) value *= weights[column];
  return OPERATION == LENGTH ? value * value : value;
}

float finish(float total) {
  switch (OPERATION) {
    case MEAN: return total / float(p.columns);
    case LENGTH: return sqrt(total);
    default: return total;
  }
}

void main() {
  uint row = gl_WorkGroupID.x, lane = gl_LocalInvocationID.x;
  float total = OPERATION == MAXIMUM ? -3.4028235e38 : 0.0;
  for (uint column = lane; column < p.columns; column += GROUP_SIZE) {
    total = combine(total, term(row, column));
  }
  partial[lane] = total;
  // GROUP_SIZE is a power of two.
  for (uint half_size = GROUP_SIZE / 2; half_size > 0; half_size /= 2) {
    barrier();
    if (lane < half_size) partial[lane] = combine(partial[lane], partial[lane + half_size]);
  }
  if (lane == 0) totals[row] = finish(partial[0]);
}
