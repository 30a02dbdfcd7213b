// Rough costs of a kernel as C. They choose between its forms, and size its tasks. They are
// integers, so that every machine makes the same choice.
#pragma once

#include <cstdint>
#include <vector>

#include "core/graph/emit/c_bounds.h"
#include "core/graph/graph.h"
#include "core/graph/ranges.h"

namespace foldry::graph {

// Of one plain instruction, scalar or vector. A processor runs two to four in a cycle.
inline constexpr uint32_t kInstructionCost = 4;

// A legalized kernel, with what each of its forms needs to know of it.
struct CKernelFacts {
  CKernelFacts(const Program& program, const Kernel& kernel);

  // The costs of a node as a scalar, and of an arithmetic node as a vector of `lanes`.
  uint32_t ScalarCost(NodeId id) const;
  uint32_t VectorCost(NodeId id, int lanes) const;

  const Program& program;
  const Kernel& kernel;
  const Nodes& nodes;
  const Ranges ranges;
  const std::vector<IndexCheck> checks;
  const std::vector<uint32_t> buffers;  // those that it touches
  const bool has_barrier;
  std::vector<uint32_t> runs;  // how often an invocation runs each node
  Wide scalar_cost = 0;        // of an invocation
};

}  // namespace foldry::graph
