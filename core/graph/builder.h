// Appends nodes to a list, and hash-conses the pure ones. It checks nothing: input from outside
// goes through KernelVerifier.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/graph/graph.h"

namespace foldry::graph {

class Builder {
 public:
  // Without sharing each node stays where it is added, so a list that is lexically scoped stays so.
  enum Sharing : bool { kNoSharing, kShareEqualNodes };
  explicit Builder(size_t expected_nodes = 0, Sharing sharing = kShareEqualNodes);

  // Gives an earlier node if `node` is pure and equal to it. A commutative operation gets its
  // constant operand second.
  NodeId Add(const Node& node) {
    return sharing_ == kShareEqualNodes && node.is_pure() ? Share(node) : Append(node);
  }

  // Wraps `bits` into the type.
  NodeId Const(Type type, uint64_t bits) {
    return Add(Node::Make(Op::kConst, type, {}, bits & type.scalar.mask()));
  }
  NodeId Unary(Op op, NodeId a) { return Add(Node::Make(op, nodes_[a].type, {a})); }
  // Comparisons too.
  NodeId Binary(Op op, NodeId a, NodeId b) {
    return Add(Node::Make(op, Isa(op, OpClass::kCompare) ? kBool : nodes_[a].type, {a, b}));
  }
  NodeId Select(NodeId condition, NodeId a, NodeId b) {
    return Add(Node::Make(Op::kSelect, nodes_[a].type, {condition, a, b}));
  }
  NodeId Convert(Op op, Type type, NodeId a) {
    return nodes_[a].type == type ? a : Add(Node::Make(op, type, {a}));
  }
  void Statement(Op op, std::initializer_list<NodeId> operands = {}, uint64_t buffer = 0) {
    Add(Node::Make(op, {}, operands, buffer));
  }

  // Adding a node invalidates references.
  const Node& operator[](NodeId id) const { return nodes_[id]; }
  const Nodes& nodes() const { return nodes_; }
  Nodes Finish() && { return std::move(nodes_); }

 private:
  static constexpr size_t kGrowth = 256;

  NodeId Share(const Node& node);
  NodeId Append(const Node& node) {
    nodes_.push_back(node);
    return NodeId{static_cast<uint32_t>(nodes_.size() - 1)};
  }

  Sharing sharing_;
  Nodes nodes_;
  // For each node, the first pure node whose newest operand it is. Most nodes are found or ruled
  // out here, near what was just touched, so a long graph does not wait on a large hash table.
  std::vector<NodeId> first_user_;
  absl::flat_hash_map<Node, NodeId> others_;
};

}  // namespace foldry::graph
