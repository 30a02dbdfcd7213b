#include "core/graph/builder.h"

#include <algorithm>

namespace foldry::graph {

Builder::Builder(size_t expected_nodes, Sharing sharing) : sharing_(sharing) {
  nodes_.reserve(expected_nodes);
  if (sharing == kNoSharing) return;
  first_user_.reserve(expected_nodes + kGrowth);
  others_.reserve(std::min<size_t>(expected_nodes / 4, 4096));
}

NodeId Builder::Share(const Node& node) {
  if (Has(node.op, kCommutative)) {
    const auto rank = [this](NodeId id) { return std::pair(nodes_[id].op == Op::kConst, id); };
    if (rank(node.operand[1]) < rank(node.operand[0])) return Share(node.Swapped());
  }
  const NodeId next{static_cast<uint32_t>(nodes_.size())};
  if (node.operand_count > 0) {
    if (first_user_.size() < next) first_user_.resize(next + kGrowth, kNoNode);
    const auto [a, b, c, unused] = node.operand;
    NodeId& first = first_user_[std::max(a, std::max(b, c))];
    if (first == kNoNode) {
      first = next;
      return Append(node);
    }
    if (nodes_[first] == node) return first;
  }
  const auto [entry, is_new] = others_.try_emplace(node, next);
  return is_new ? Append(node) : entry->second;
}

}  // namespace foldry::graph
