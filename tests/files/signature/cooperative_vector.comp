// TARGET: vulkan1.3
#version 460
#extension GL_NV_cooperative_vector : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(binding = 0) buffer Source { float16_t at[]; } source;
layout(binding = 1) buffer Target { float16_t at[]; } target;
layout(binding = 2) buffer Weights { float16_t at[]; } weights;
layout(binding = 3) buffer Bias { float16_t at[]; } bias;
layout(binding = 4) buffer Sums { float16_t at[]; } sums;

void main() {
  coopvecNV<float16_t, 8> a, b;
  coopVecLoadNV(a, source.at, 0);
  coopVecMatMulAddNV(b, a, gl_ComponentTypeFloat16NV, weights.at, 0, gl_ComponentTypeFloat16NV,
                     bias.at, 0, gl_ComponentTypeFloat16NV, 8, 8,
                     gl_CooperativeVectorMatrixLayoutRowMajorNV, false, 16);
  coopVecStoreNV(b, target.at, 0);
  coopVecReduceSumAccumulateNV(b, sums.at, 0);
}

// COMPILE:
// SIG: main uses source loaded
// SIG: main uses target stored output
// SIG: main uses weights loaded
// SIG: main uses bias loaded
// SIG: main uses sums loaded stored output
