// TARGET: vulkan1.3
#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 32) in;
layout(constant_id = 0) const int SIZE = 8;
layout(constant_id = 1) const int LAYOUT = 0;
layout(binding = 0) buffer Data { float at[]; } data;

void main() {
  coopmat<float, gl_ScopeSubgroup, SIZE, 8, gl_MatrixUseA> a;
  coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseB> b;
  coopmat<float, gl_ScopeSubgroup, SIZE, 8, gl_MatrixUseAccumulator> c;
  coopMatLoad(a, data.at, 0, 8, LAYOUT);
  coopMatLoad(b, data.at, 64, 8, 0);
  coopMatLoad(c, data.at, 128, 8, 0);
  coopMatStore(coopMatMulAdd(a, b, c), data.at, 0, 8, 0);
}

// COMPILE: --spec SIZE=16 --spec LAYOUT=1
// NOT: OpSpecConstant
// COMPILE: --spec LAYOUT=7
// ERROR: unknown layout*LAYOUT=7
