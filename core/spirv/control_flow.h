// Edges, structured order, constructs and dominators.
#pragma once

#include "absl/status/status.h"
#include "core/spirv/module.h"

namespace foldry::spirv {

// Fills in the module's edges, layout and preorder, and the rest of each Block.
absl::Status AnalyseControlFlow(Module& module, Arena& scratch);

}  // namespace foldry::spirv
