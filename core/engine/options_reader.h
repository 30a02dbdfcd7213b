// Checks the C API's options, and turns them into the compiler's.
#pragma once

#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "core/spirv/options.h"
#include "foldry/engine.h"

namespace foldry::engine {

class OptionsReader {
 public:
  // The result points into this reader, and to the strings of `given`.
  absl::StatusOr<spirv::Options> Read(const FoldryOptions& given);

 private:
  absl::Status ReadSpecialization(const VkSpecializationInfo* given);
  absl::Status ReadBoundField(const FoldryBoundField& given);

  absl::InlinedVector<spirv::SpecBits, 32> spec_bits_;
  std::vector<spirv::BoundField> bind_;
  std::vector<absl::string_view> keep_spec_;
};

}  // namespace foldry::engine
