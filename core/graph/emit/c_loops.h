#pragma once

#include <vector>

#include "core/graph/graph.h"

namespace foldry::graph {

// The loops that were written with vectors, and whose accesses are scattered from trip to trip.
// Their lanes are scalars by now, so Clang would vectorise across trips instead, with gathers that
// are several times slower. They are in rising order.
std::vector<NodeId> LoopsToKeepScalar(const Program& program, const Nodes& nodes);

// Whether the body of a loop, or what follows the launch, is a few nodes without a branch. At -O2,
// GCC leaves such a loop rolled, and its counting then costs as much as its work.
bool IsShortRun(const Nodes& nodes, NodeId start);

}  // namespace foldry::graph
