// The C API's handles as owners, and the service's compiler to compare with.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <vulkan/vulkan_core.h>

#include <memory>
#include <string>
#include <vector>

#include "core/compile.h"
#include "foldry/engine.h"
#include "tests/spirv/options.h"
#include "tests/support/khronos.h"
#include "tests/support/process.h"

namespace foldry::test {

using ModuleHandle = std::unique_ptr<FoldryModule, decltype(&foldry_module_destroy)>;
using VariantHandle = std::unique_ptr<FoldryVariant, decltype(&foldry_variant_destroy)>;

// Constants of 4 bytes each, from id 0 on.
class Constants {
 public:
  explicit Constants(std::vector<uint32_t> values) : values_(std::move(values)) {
    for (uint32_t id = 0; id < values_.size(); ++id) entries_.push_back({id, 4 * id, 4});
    info = {static_cast<uint32_t>(entries_.size()), entries_.data(), 4 * values_.size(),
            values_.data()};
  }

  VkSpecializationInfo info;

 private:
  std::vector<uint32_t> values_;
  std::vector<VkSpecializationMapEntry> entries_;
};

inline std::string ShaderAt(const std::string& path) {
  return CompileGlsl(ReadFile(path).value(), {"-Itests/files"}).value();
}

inline ModuleHandle ReadModule(const std::string& bytes) {
  FoldryModule* module = nullptr;
  FoldryError error;
  EXPECT_EQ(foldry_module_create(bytes.data(), bytes.size(), &module, &error), FOLDRY_OK)
      << error.message;
  return {module, foldry_module_destroy};
}

inline VariantHandle MakeVariant(const ModuleHandle& module, const FoldryOptions& options) {
  FoldryVariant* variant = nullptr;
  FoldryError error;
  EXPECT_EQ(foldry_variant_create(module.get(), &options, &variant, &error), FOLDRY_OK)
      << error.message;
  return {variant, foldry_variant_destroy};
}

inline std::string CodeOf(const VariantHandle& variant) {
  return {reinterpret_cast<const char*>(foldry_variant_code(variant.get())),
          foldry_variant_size(variant.get())};
}

inline Output AsTheService(const std::string& bytes, const std::vector<std::string>& flags) {
  const v1::Options options = ParseOptions(flags).value();
  return Source::Read(bytes, IgnorePass).value()->Compile(options, IgnorePass).value();
}

}  // namespace foldry::test
