#include "core/graph/passes/index_math.h"

#include <algorithm>

namespace foldry::graph {
namespace {

constexpr uint8_t kRemainderReach = 6;

Wide FloorDivide(Wide a, Wide positive) { return a / positive - (a % positive < 0 ? 1 : 0); }

}  // namespace

NodeId IndexMath::Simplify(NodeId id) {
  const Node node = simplifier_[id];
  if (!node.type.is_integer() || node.type.is_vector()) return id;
  if (node.op == Op::kDiv || node.op == Op::kRem) {
    const std::optional<Wide> divisor = simplifier_.Value(node.operand[1]);
    return divisor && *divisor > 1 && *divisor < Wide{1} << 62 ? Divide(id, *divisor) : id;
  }
  return node.op == Op::kAdd && IsNearRemainder(id) ? Recombine(id) : id;
}

NodeId IndexMath::Divide(NodeId id, Wide divisor) {
  const Node node = simplifier_[id];
  const Type type = node.type;
  const bool is_quotient = node.op == Op::kDiv;
  const NodeId dividend = node.operand[0], by = node.operand[1];
  const Interval natural{0, Interval::Of(type).max};

  // These two hold for either sign.
  if (const std::optional<Wide> first = simplifier_.ConstantOf(node.op, dividend); first > 0) {
    const NodeId inner = simplifier_[dividend].operand[0];
    if (is_quotient && natural.Contains(*first * divisor)) {
      return simplifier_.Binary(Op::kDiv, inner, simplifier_.Const(type, *first * divisor));
    }
    if (!is_quotient && *first % divisor == 0) return simplifier_.Binary(Op::kRem, inner, by);
  }

  // With dividend = divisor * whole + rest, the quotient is whole + rest / divisor. That needs
  // both dividend and rest to be true sums that are never negative: truncation is then flooring.
  Linear sum = Linearize(simplifier_.nodes(), dividend);
  SplitGlobalIds(sum, divisor);
  const std::optional<Interval> bounds = sum.Bounds(simplifier_.ranges());
  if (!bounds || !natural.Contains(*bounds)) return id;
  Linear whole, rest{.constant = sum.constant};
  for (const Term term : sum.terms) {
    if (term.factor % divisor == 0) {
      whole.terms.push_back({term.node, static_cast<int64_t>(term.factor / divisor)});
    } else {
      rest.terms.push_back(term);
    }
  }
  const Interval unshifted = *rest.Bounds(simplifier_.ranges());
  const Wide carried = FloorDivide(unshifted.min, divisor);
  const Wide highest = unshifted.max - carried * divisor;
  if (highest > natural.max || (whole.terms.empty() && highest >= divisor)) return id;
  whole.constant = static_cast<int64_t>(carried);
  rest.constant = static_cast<int64_t>(rest.constant - carried * divisor);

  if (highest < divisor) return Build(type, is_quotient ? whole : rest);
  const NodeId divided = simplifier_.Binary(node.op, Build(type, rest), by);
  return is_quotient ? simplifier_.Binary(Op::kAdd, Build(type, whole), divided) : divided;
}

// Writes a global id as its two parts where the divisor divides only the workgroup's.
void IndexMath::SplitGlobalIds(Linear& linear, Wide divisor) {
  for (const Term term : decltype(linear.terms)(linear.terms)) {
    Node id = simplifier_[term.node];
    if (id.op != Op::kGlobalId) continue;
    const int64_t step = term.factor * workgroup_size_[id.part];
    if (term.factor % divisor == 0 || step % divisor != 0) continue;
    linear.Add(kI32, term.node, -term.factor);
    id.op = Op::kWorkgroupId;
    linear.Add(kI32, simplifier_.Add(id), step);
    id.op = Op::kLocalId;
    linear.Add(kI32, simplifier_.Add(id), term.factor);
  }
}

// (x / c) * c + x % c is x for every x and c, however it is scaled and wherever the two stand.
NodeId IndexMath::Recombine(NodeId id) {
  const Type type = simplifier_[id].type;
  Linear sum = Linearize(simplifier_.nodes(), id);
  for (const Term remainder : sum.terms) {
    const std::optional<Wide> divisor = simplifier_.ConstantOf(Op::kRem, remainder.node);
    if (!divisor) continue;
    Node wanted = simplifier_[remainder.node];
    wanted.op = Op::kDiv;
    const auto scale = static_cast<uint64_t>(remainder.factor);
    const uint64_t factor = scale * static_cast<uint64_t>(*divisor);
    for (const Term quotient : sum.terms) {
      if (simplifier_[quotient.node] != wanted) continue;
      if (BitsOf(type, quotient.factor) != BitsOf(type, factor)) continue;
      sum.Add(type, quotient.node, 0 - factor);
      sum.Add(type, remainder.node, 0 - scale);
      sum.Add(type, wanted.operand[0], scale);
      return Build(type, sum);
    }
  }
  return id;
}

bool IndexMath::IsNearRemainder(NodeId id) {
  while (nearness_.size() <= id) {
    const Node& node = simplifier_.nodes()[nearness_.size()];
    int nearness = node.op == Op::kRem ? kRemainderReach : 0;
    for (const NodeId operand : node.operands()) {
      nearness = std::max(nearness, nearness_[operand] - 1);
    }
    nearness_.push_back(nearness);
  }
  return nearness_[id] > 0;
}

NodeId IndexMath::Build(Type type, const Linear& linear) {
  NodeId sum = simplifier_.Const(type, 0);
  for (const Term term : linear.terms) {
    const NodeId factor = simplifier_.Const(type, term.factor);
    sum = simplifier_.Binary(Op::kAdd, sum, simplifier_.Binary(Op::kMul, term.node, factor));
  }
  return simplifier_.Binary(Op::kAdd, sum, simplifier_.Const(type, linear.constant));
}

}  // namespace foldry::graph
