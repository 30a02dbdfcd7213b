// Decides which neighbouring kernels may share a dispatch.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/graph/graph.h"

namespace foldry::graph {

// What stands between a kernel and the next.
struct Boundary {
  // The numbers are graph_signature.proto's.
  enum Kind : uint8_t { kNone = 1, kWorkgroupBarrier, kDispatch };
  Kind kind;
  std::string reason;
};

// One boundary for each pair of neighbours. Each kernel joins the dispatch before it if it can.
std::vector<Boundary> PlanFusion(const Program& program);

}  // namespace foldry::graph
