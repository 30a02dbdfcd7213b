// Vulkan's numbers for stages and descriptors, which spare the engine Vulkan's headers.
#pragma once

#include <cstdint>

#include "core/spirv/grammar.h"
#include "foldry/signature.h"

namespace foldry::spirv {

// A VkShaderStageFlagBits, or 0.
constexpr uint32_t VulkanStage(spv::ExecutionModel model) {
  using Model = spv::ExecutionModel;
  // clang-format off
  switch (model) {
    case Model::Vertex: return 0x1;
    case Model::TessellationControl: return 0x2;
    case Model::TessellationEvaluation: return 0x4;
    case Model::Geometry: return 0x8;
    case Model::Fragment: return 0x10;
    case Model::GLCompute: return 0x20;
    case Model::TaskNV: case Model::TaskEXT: return 0x40;
    case Model::MeshNV: case Model::MeshEXT: return 0x80;
    case Model::RayGenerationKHR: return 0x100;
    case Model::AnyHitKHR: return 0x200;
    case Model::ClosestHitKHR: return 0x400;
    case Model::MissKHR: return 0x800;
    case Model::IntersectionKHR: return 0x1000;
    case Model::CallableKHR: return 0x2000;
    default: return 0;
  }
  // clang-format on
}

// A VkDescriptorType, or FOLDRY_NONE.
constexpr uint32_t VulkanDescriptorType(FoldryResourceKind kind) {
  // clang-format off
  switch (kind) {
    case FOLDRY_RESOURCE_SAMPLER: return 0;
    case FOLDRY_RESOURCE_COMBINED_IMAGE_SAMPLER: return 1;
    case FOLDRY_RESOURCE_SAMPLED_IMAGE: return 2;
    case FOLDRY_RESOURCE_STORAGE_IMAGE: return 3;
    case FOLDRY_RESOURCE_UNIFORM_TEXEL_BUFFER: return 4;
    case FOLDRY_RESOURCE_STORAGE_TEXEL_BUFFER: return 5;
    case FOLDRY_RESOURCE_UNIFORM_BUFFER: return 6;
    case FOLDRY_RESOURCE_STORAGE_BUFFER: return 7;
    case FOLDRY_RESOURCE_INPUT_ATTACHMENT: return 10;
    case FOLDRY_RESOURCE_ACCELERATION_STRUCTURE: return 1'000'150'000;
    case FOLDRY_RESOURCE_OTHER: case FOLDRY_RESOURCE_PUSH_CONSTANT: break;
  }
  // clang-format on
  return FOLDRY_NONE;
}

}  // namespace foldry::spirv
