#include "core/graph/passes/linear.h"

#include <algorithm>
#include <utility>

namespace foldry::graph {
namespace {

constexpr int kMaxExpansions = 24;
// Keeps a sum of products with 64-bit values within 128 bits.
constexpr int64_t kMaxFactor = int64_t{1} << 48;

int64_t WrapFactor(Type type, uint64_t factor) {
  return type.scalar.SignExtend(factor & type.scalar.mask());
}

}  // namespace

void Linear::Add(Type type, NodeId node, uint64_t factor) {
  auto term = std::find_if(terms.begin(), terms.end(), [node](Term t) { return t.node >= node; });
  if (term == terms.end() || term->node != node) term = terms.insert(term, {node, 0});
  term->factor = WrapFactor(type, term->factor + factor);
  if (term->factor == 0) terms.erase(term);
}

std::optional<Interval> Linear::Bounds(const Ranges& ranges) const {
  Interval sum{constant, constant};
  for (const Term term : terms) {
    if (term.factor > kMaxFactor || term.factor < -kMaxFactor) return std::nullopt;
    sum = sum + ranges[term.node] * term.factor;
  }
  return sum;
}

Linear Linearize(const Nodes& nodes, NodeId root) {
  const Type type = nodes[root].type;
  Linear linear;
  absl::InlinedVector<std::pair<NodeId, uint64_t>, kMaxExpansions + 1> pending = {{root, 1}};
  for (int budget = kMaxExpansions; !pending.empty(); --budget) {
    const auto [id, factor] = pending.back();
    pending.pop_back();
    const Node& node = nodes[id];
    const NodeId a = node.operand[0], b = node.operand[1];
    const bool scales = (node.op == Op::kMul || node.op == Op::kShl) && nodes[b].op == Op::kConst;
    if (node.op == Op::kConst) {
      linear.constant = WrapFactor(type, linear.constant + node.immediate * factor);
    } else if (budget > 0 && (node.op == Op::kAdd || node.op == Op::kSub)) {
      pending.emplace_back(a, factor);
      pending.emplace_back(b, node.op == Op::kAdd ? factor : 0 - factor);
    } else if (budget > 0 && node.op == Op::kNeg) {
      pending.emplace_back(a, 0 - factor);
    } else if (budget > 0 && scales) {
      const uint64_t by = nodes[b].immediate;
      pending.emplace_back(a, node.op == Op::kMul ? factor * by : factor << (by % type.width()));
    } else {
      linear.Add(type, id, factor);
    }
  }
  return linear;
}

}  // namespace foldry::graph
