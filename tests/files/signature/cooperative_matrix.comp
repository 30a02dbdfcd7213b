// TARGET: vulkan1.3
#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 32) in;
layout(constant_id = 0) const uint SIDE = 16;
layout(binding = 0) buffer From { uint idle; float source[]; };
layout(binding = 1) buffer To { float target[]; };

void main() {
  coopmat<float, gl_ScopeSubgroup, SIDE, SIDE, gl_MatrixUseAccumulator> tile;
  coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> fixed_tile =
      coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator>(1.0);
  coopMatLoad(tile, source, 0, SIDE, gl_CooperativeMatrixLayoutRowMajor);
  tile[1] = fixed_tile[3];
  coopMatStore(tile, target, 0, SIDE, gl_CooperativeMatrixLayoutRowMajor);
}

// COMPILE:
// SIG: storage_buffer 0.0 From * used loaded
// SIG: field From.idle * unused
// SIG: field From.source[] * used
// SIG: storage_buffer 0.1 To * used stored output
// Now the two matrix types are alike, and a module may not declare one twice.
// COMPILE: --spec SIDE=8
// HAS: OpCooperativeMatrixStoreKHR
