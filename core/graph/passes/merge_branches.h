#pragma once

#include "core/graph/graph.h"

namespace foldry::graph {

// Joins neighbouring ifs that have the same condition, as fused kernels with the same bounds do.
// The values of the first are then in scope in the second.
//
//   if c; A; end; if c; B; end   =>   if c; A; B; end
void MergeBranches(Kernel& kernel);

}  // namespace foldry::graph
