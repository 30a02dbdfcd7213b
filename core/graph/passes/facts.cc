#include "core/graph/passes/facts.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"

namespace foldry::graph {
namespace {

// It bounds the work for each access.
constexpr size_t kMostFacts = 32;

Fact OneFact(const Nodes& nodes, NodeId id, bool holds) {
  const Node& node = nodes[id];
  const NodeId a = node.operand[0], b = node.operand[1];
  if (!Isa(node.op, OpClass::kCompare) || !nodes[a].type.is_integer()) {
    return {Fact::kTrue, holds, id};
  }
  if (node.op == Op::kLt) return {Fact::kLess, holds, a, b};
  if (node.op == Op::kLe) return {Fact::kLess, !holds, b, a};
  return {Fact::kEqual, holds == (node.op == Op::kEq), std::min(a, b), std::max(a, b)};
}

}  // namespace

Facts FactsOf(const Nodes& nodes, NodeId condition, bool holds) {
  Facts facts;
  if (condition == kNoNode) return facts;
  absl::InlinedVector<std::pair<NodeId, bool>, 8> pending = {{condition, holds}};
  for (size_t steps = 0; !pending.empty(); ++steps) {
    const auto [id, value] = pending.back();
    pending.pop_back();
    const Node& node = nodes[id];
    const NodeId a = node.operand[0], b = node.operand[1];
    if (steps >= kMostFacts) {
      facts.push_back({Fact::kTrue, value, id});
    } else if (node.op == Op::kNot) {
      pending.emplace_back(a, !value);
    } else if (node.op == (value ? Op::kAnd : Op::kOr)) {
      pending.insert(pending.end(), {{a, value}, {b, value}});
    } else if (node.op == Op::kNe && nodes[b].op == Op::kConst && nodes[b].type.is_bool()) {
      pending.emplace_back(a, value != (nodes[b].immediate != 0));
    } else {
      facts.push_back(OneFact(nodes, id, value));
    }
  }
  return facts;
}

bool Implies(const Facts& known, const Facts& wanted) {
  return absl::c_all_of(wanted, [&](Fact fact) { return absl::c_linear_search(known, fact); });
}

void PathFacts::Assume(NodeId condition, bool holds) {
  const Facts facts = FactsOf(nodes_, condition, holds);
  facts_.insert(facts_.end(), facts.begin(), facts.end());
}

void PathFacts::Follow(const Node& statement) {
  const Op op = statement.op;
  NodeId closed = kNoNode;
  if (Has(op, kCloses)) {
    closed = scopes_.back().condition;
    facts_.resize(scopes_.back().outer_facts);
    scopes_.pop_back();
  }
  if (Has(op, kParent)) {
    scopes_.push_back({op == Op::kIf ? statement.operand[0] : kNoNode, facts_.size()});
    Assume(scopes_.back().condition, true);
  }
  // Whoever gets past an if that ends by leaving has not taken it.
  if (op == Op::kElse || just_left_) Assume(closed, false);
  just_left_ = op == Op::kReturn || op == Op::kBreak;
}

Facts PathFacts::With(NodeId gate) const {
  Facts facts = FactsOf(nodes_, gate);
  const auto known = static_cast<ptrdiff_t>(std::min(facts_.size(), kMostFacts));
  facts.insert(facts.end(), facts_.end() - known, facts_.end());
  return facts;
}

}  // namespace foldry::graph
