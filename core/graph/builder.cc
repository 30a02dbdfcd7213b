#include "core/graph/builder.h"

#include <algorithm>

namespace foldry::graph {

Builder::Builder(size_t expected_nodes) {
  nodes_.reserve(expected_nodes);
  first_user_.reserve(expected_nodes);
}

NodeId Builder::Append(const Node& node) {
  nodes_.push_back(node);
  first_user_.push_back(kNoNode);
  return NodeId{static_cast<uint32_t>(nodes_.size() - 1)};
}

NodeId Builder::Add(Node node) {
  if (!node.is_pure()) return Append(node);
  if (Has(node.op, kCommutative)) {
    const auto rank = [this](NodeId id) { return std::pair(nodes_[id].op == Op::kConst, id); };
    if (rank(node.operand[1]) < rank(node.operand[0])) std::swap(node.operand[0], node.operand[1]);
  }
  const NodeId next{static_cast<uint32_t>(nodes_.size())};
  if (node.operand_count > 0) {
    NodeId& first = first_user_[*std::max_element(node.operand.begin(), node.operand.end())];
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
