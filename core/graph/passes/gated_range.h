#pragma once

#include "core/graph/ranges.h"

namespace foldry::graph {

// The values that a memory operation's index can have where its gate is open. Padding makes indices
// that leave their buffer only where the gate is shut.
Interval GatedIndexRange(const Nodes& nodes, const Ranges& ranges, const Node& access);

}  // namespace foldry::graph
