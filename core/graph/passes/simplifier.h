// A builder that gives the simplest node it knows for each pure one.
#pragma once

#include <optional>
#include <utility>

#include "core/graph/builder.h"
#include "core/graph/ranges.h"

namespace foldry::graph {

class Simplifier {
 public:
  // Builds a new body for `kernel`.
  Simplifier(const Program& program, const Kernel& kernel);

  // Statements are added as they are. `node` must not be in nodes(), which may move.
  NodeId Add(const Node& node);
  NodeId Const(Type type, Wide value) {
    return Add(Node::Make(Op::kConst, type, {}, BitsOf(type, value)));
  }
  NodeId Binary(Op op, NodeId a, NodeId b) { return Add(Node::Make(op, builder_[a].type, {a, b})); }
  NodeId Zero(Type type);

  // The number in an integer or bool constant.
  std::optional<Wide> Value(NodeId id) const;
  // If the node is `x op constant`, that constant. It is on the right in a commutative operation.
  std::optional<Wide> ConstantOf(Op op, NodeId id) const;

  Node operator[](NodeId id) const { return builder_[id]; }
  const Nodes& nodes() const { return builder_.nodes(); }
  const Ranges& ranges() const { return ranges_; }

 private:
  // Each gives kNoNode if it has no rule. They build only on operands that are simplified already,
  // so they recurse by a few levels at most.
  NodeId Evaluate(const Node& node);
  NodeId SimplifyAny(const Node& node);
  NodeId SimplifyInteger(const Node& node);
  NodeId SimplifyWithConstant(const Node& node, Wide constant);
  NodeId SimplifyExtract(const Node& node);

  Builder builder_;
  Ranges ranges_;
};

}  // namespace foldry::graph
