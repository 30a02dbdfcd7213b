#pragma once

#include "core/base/status.h"

namespace foldry::spirv {

// The error for a module that breaks SPIR-V's rules.
template <typename... Pieces>
[[gnu::cold, gnu::noinline]] absl::Status Malformed(const Pieces&... pieces) {
  return Invalid("invalid SPIR-V: ", pieces..., "; build it again, or check it with spirv-val");
}

}  // namespace foldry::spirv
