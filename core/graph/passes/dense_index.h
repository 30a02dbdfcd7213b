// Recognises the index of an invocation's own place in a dense array whose shape is not constant,
// such as `y * width + x` where `x < width`.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/graph/graph.h"
#include "core/graph/ranges.h"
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

// The index `r + elements * (x + extent_x * (y + ...))` modulo 2^32, where r is below `elements`.
struct DenseIndex {
  uint32_t elements = 1;
  std::vector<int> axes;  // innermost first
};

// `past` is how far beyond its index the access reaches. It has no axes for any other index.
DenseIndex FindDenseIndex(const Kernel& kernel, const Ranges& ranges,
                          const std::vector<Spread>& spreads, NodeId index, Interval past,
                          const Extents& extents);

}  // namespace foldry::graph
