// Recognises the index of an invocation's own place in a dense array whose shape is not constant,
// such as `y * width + x` where `x < width`.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/graph/graph.h"
#include "core/graph/spread.h"

namespace foldry::graph {

// The axis whose global id the node is, or -1.
int GlobalAxis(const Kernel& kernel, const Node& node);

// What a global id is known to be below: a value of the whole run, or failing that a number.
struct Extent {
  NodeId node = kNoNode;
  uint32_t number = 0;
};
using Extents = std::array<Extent, 3>;

// The axes of the index, innermost first, each with the product of the extents before it for a
// stride, modulo 2^32. It is empty for any other index.
std::vector<int> DenseAxes(const Kernel& kernel, const std::vector<Spread>& spreads, NodeId index,
                           const Extents& extents);

}  // namespace foldry::graph
