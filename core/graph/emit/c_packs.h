// Finds a graph's own vectors again, after their lanes were split to be folded. It works back from
// stores of neighbouring scalars, for as long as the lanes do the same. The scalars are written
// too, for plain C and for any other user, and the C compiler drops those that nothing needs.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/graph/emit/c_cost.h"

namespace foldry::graph {

// 2, 4 or 8 nodes, one for each lane.
using PackLanes = absl::InlinedVector<NodeId, 8>;

struct PackOperand {
  PackLanes lanes;
  std::optional<uint32_t> pack;  // without one, it is put together from the scalars
};

// Loads, stores or equal operations.
struct Pack {
  PackLanes lanes;
  // Those of an operation, a store's value, or what a gated load gives otherwise.
  absl::InlinedVector<PackOperand, 3> operands;
};

struct PackPlan {
  std::vector<Pack> packs;
  // Each pack's last node and its index, in rising order. There all of its operands exist.
  std::vector<std::pair<NodeId, uint32_t>> sites;
  Wide cost = 0;  // of an invocation
};

// It has no packs unless they make the kernel cheaper.
PackPlan PlanPacks(const CKernelFacts& facts);

}  // namespace foldry::graph
