#pragma once

#include "core/graph/graph.h"

namespace foldry::graph {

// Turns each vector into its lanes. C11 has no vectors, Vulkan's end at four lanes, and the
// compilers behind both regroup neighbouring scalars themselves. The result is of Stage::kLowered.
void SplitVectors(Program& program);

}  // namespace foldry::graph
