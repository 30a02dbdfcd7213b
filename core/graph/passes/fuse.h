#pragma once

#include <vector>

#include "core/graph/graph.h"
#include "core/graph/passes/fusion_plan.h"

namespace foldry::graph {

// Merges the kernels that the plan does not keep apart. A merged kernel has its first one's name.
// Argument buffers and scalars keep their indices.
void Fuse(Program& program, const std::vector<Boundary>& plan);

}  // namespace foldry::graph
