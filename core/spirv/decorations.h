// Turns names and decorations into flags and annotations on their targets.
#pragma once

#include "absl/status/status.h"
#include "core/spirv/module.h"

namespace foldry::spirv {

// All but what belongs to a member. It runs before types are read.
absl::Status ReadDecorations(Module& module);

// It runs after types are read.
void ReadMemberDecorations(Module& module);

}  // namespace foldry::spirv
