#include "core/graph/passes/split_vectors.h"

#include <algorithm>

#include "core/graph/builder.h"
#include "core/graph/passes/schedule.h"

namespace foldry::graph {
namespace {

Nodes SplitKernel(const Nodes& nodes) {
  Builder builder(nodes.size());
  std::vector<NodeId> lanes;  // of all nodes, one after another
  std::vector<size_t> first_lane(nodes.size());
  // A scalar stands for each lane.
  const auto lane_of = [&](NodeId id, int lane) {
    return lanes[first_lane[id] + (nodes[id].type.is_vector() ? lane : 0)];
  };
  for (const NodeId id : Ids(nodes)) {
    const Node& node = nodes[id];
    const NodeId a = node.operand[0], b = node.operand[1];
    first_lane[id] = lanes.size();
    const int count = std::max<int>(1, (node.op == Op::kStore ? nodes[b] : node).type.lanes);
    for (int lane = 0; lane < count; ++lane) {
      if (node.op == Op::kExtract) {
        lanes.push_back(lane_of(a, node.part));
      } else if (Isa(node.op, OpClass::kVector)) {
        lanes.push_back(lane_of(node.op == Op::kInsert && lane == node.part ? b : a, lane));
      } else {
        Node single = node;
        if (node.type.is_vector()) single.type = node.type.lane();
        if (Isa(node.op, OpClass::kMemory)) single.part += lane;
        for (int i = 0; i < node.operand_count; ++i) {
          single.operand[i] = lane_of(node.operand[i], lane);
        }
        lanes.push_back(builder.Add(single));
      }
    }
  }
  return Schedule(builder.nodes());
}

}  // namespace

void SplitVectors(Program& program) {
  for (Kernel& kernel : program.kernels) {
    if (std::any_of(kernel.nodes.begin(), kernel.nodes.end(),
                    [](const Node& node) { return node.type.is_vector(); })) {
      kernel.nodes = SplitKernel(kernel.nodes);
    }
  }
}

}  // namespace foldry::graph
