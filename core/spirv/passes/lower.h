// Puts function bodies in the form that every variant starts from.
#pragma once

#include "absl/status/statusor.h"
#include "core/spirv/module.h"
#include "core/spirv/passes/bodies.h"

namespace foldry::spirv {

// Appends each function again, callees first and blocks in dominator preorder, so that a value's
// index is below its users'. On the way, variables become values, repeated values are shared and
// unreachable blocks are emptied. Phis come first in their block, and from here on have only one
// operand for each of the block's predecessors.
absl::StatusOr<Bodies> LowerFunctions(Module& module, Arena& scratch);

}  // namespace foldry::spirv
