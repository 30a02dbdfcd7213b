// Finds the accesses whose indices generated C must check.
#pragma once

#include <cstdint>
#include <vector>

#include "core/graph/graph.h"
#include "core/graph/ranges.h"

namespace foldry::graph {

struct IndexCheck {
  bool is_needed = false;
  // The lanes of a vector follow each other as accesses, and the first may check for all.
  bool is_covered = false;
  uint8_t last_part = 0;
};

// One for each node.
std::vector<IndexCheck> FindIndexChecks(const Program& program, const Nodes& nodes,
                                        const Ranges& ranges);

// Whether `next` is the same access as `node`, one scalar further on.
inline bool IsNextLane(const Node& node, const Node& next) {
  return Isa(node.op, OpClass::kMemory) && next.op == node.op && next.immediate == node.immediate &&
         next.operand[0] == node.operand[0] && next.gate() == node.gate() &&
         next.part == node.part + 1;
}

}  // namespace foldry::graph
