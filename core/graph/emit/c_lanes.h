// Plans how neighbouring invocations run together, one in each lane of a vector. They are
// independent between barriers, so this needs no proof, and each computes just what it would alone.
//
//   for (x = 0; x < 64; ++x)            for (x = 0; x < 64; x += 8)
//     out[x] = in[x] * scale[y];   =>     out[x .. x+7] = in[x .. x+7] * splat(scale[y]);
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/graph/emit/c_cost.h"
#include "core/graph/passes/schedule.h"

namespace foldry::graph {

// The C may use half as many.
inline constexpr int kMostNativeLanes = 8;

// The invocations that share a vector: those along an axis of a workgroup, or, where workgroups
// have one invocation, along an axis of the launch.
struct LaneAxis {
  int axis = 0;
  bool is_local = false;
};

// Accesses to four neighbouring scalars, which move as one row for each lane and are transposed.
struct Columns {
  NodeId site;                   // the first of the loads, or the last of the stores
  int64_t offset;                // of the first column from the site's element
  std::array<NodeId, 4> stores;  // by column
};

struct LanePlan {
  // What runs the workgroups that do not fill a vector.
  enum Remainder : uint8_t {
    kNone,
    kOverlap,  // a last vector, which repeats some invocations
    kScalars,
  };
  struct Column {
    uint32_t columns;
    uint32_t place;
  };

  LaneAxis along;
  // For each node, what its value grows by from lane to lane, modulo its width. Such a value is
  // held as that of the first lane. One without a step is a vector.
  std::vector<std::optional<int32_t>> steps;
  // The statements that only some lanes may reach. At least one does whenever they run.
  Marks masked;
  std::vector<Columns> columns;
  absl::flat_hash_map<NodeId, Column> column_of;
  Remainder remainder = kNone;
  // Whether the axis is best the outermost loop, since the others reuse what its lanes load.
  bool goes_outermost = false;
  Wide cost = 0;  // of an invocation

  bool IsUniform(NodeId id) const { return id == kNoNode || steps[id] == 0; }
};

// Whether an integer with that step has just that difference between lanes, and not modulo its
// width.
bool StepsExactly(const CKernelFacts& facts, NodeId id, int32_t step);

// The cheapest plan, if any is clearly cheaper than `plain_cost`. The kernel must have had no
// atomics, whose order would change.
std::optional<LanePlan> PlanLanes(const CKernelFacts& facts, Wide plain_cost);

}  // namespace foldry::graph
