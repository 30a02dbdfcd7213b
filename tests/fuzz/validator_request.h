#pragma once

#include <cstdint>

#include "spirv-tools/libspirv.h"

namespace foldry::test {

// The module's words follow it. The answer is a 32-bit size and that much text, which is empty for
// a valid module.
struct ValidatorRequest {
  spv_target_env target = SPV_ENV_UNIVERSAL_1_0;
  uint32_t scalar_layout = 0;
  uint32_t word_count = 0;
};

}  // namespace foldry::test
