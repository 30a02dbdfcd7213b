// The valid instructions that the passes would get wrong.
#pragma once

#include "absl/status/status.h"
#include "core/spirv/module.h"

namespace foldry::spirv {

// Fails with the name of the first such instruction. It runs after capabilities are read.
absl::Status RefuseUnsupported(const Module& module);

}  // namespace foldry::spirv
