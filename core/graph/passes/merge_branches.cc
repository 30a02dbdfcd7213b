#include "core/graph/passes/merge_branches.h"

#include <vector>

#include "core/graph/builder.h"
#include "core/graph/passes/facts.h"
#include "core/graph/passes/schedule.h"

namespace foldry::graph {
namespace {

bool AreEquivalent(const Nodes& nodes, NodeId a, NodeId b) {
  const Facts left = FactsOf(nodes, a), right = FactsOf(nodes, b);
  return Implies(left, right) && Implies(right, left);
}

}  // namespace

void MergeBranches(Kernel& kernel) {
  if (!kernel.Contains(Op::kIf)) return;
  const Nodes& nodes = kernel.nodes;
  Builder builder(nodes.size());
  std::vector<NodeId> renamed(nodes.size());
  // The conditions of the open scopes, with kNoNode for an else or a loop, and those of the ifs
  // that have just ended. Those ends are not written until it is clear that they stay.
  std::vector<NodeId> open, ended;
  const auto write_ends = [&] {
    for (; !ended.empty(); ended.pop_back()) builder.Statement(Op::kEnd);
  };
  for (const NodeId id : Ids(nodes)) {
    const Node& node = nodes[id];
    const NodeId opened = node.op == Op::kIf ? node.operand[0] : kNoNode;
    const NodeId closed = Has(node.op, kCloses) ? open.back() : kNoNode;
    if (Has(node.op, kCloses)) open.pop_back();
    if (Has(node.op, kParent)) open.push_back(opened);

    if (node.op == Op::kEnd && closed != kNoNode) {
      ended.push_back(closed);
    } else if (node.op == Op::kIf && !ended.empty() && AreEquivalent(nodes, ended.back(), opened)) {
      ended.pop_back();
    } else {
      if (!node.is_pure()) write_ends();
      renamed[id] = builder.Add(node.Renamed(renamed));
    }
  }
  write_ends();
  kernel.nodes = Schedule(builder.nodes());
}

}  // namespace foldry::graph
