#pragma once

#include <cstdint>

#include "core/graph/graph.h"

namespace foldry::graph {

// Makes each invocation run to the kernel's end. A return becomes a store to `flag`, an unused
// private buffer of one bool, which gates all later effects. So every invocation meets every
// barrier, and code may be appended.
Nodes RemoveReturns(const Nodes& nodes, uint32_t flag);

}  // namespace foldry::graph
