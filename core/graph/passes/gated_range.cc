#include "core/graph/passes/gated_range.h"

#include <algorithm>
#include <utility>

#include "core/graph/passes/linear.h"

namespace foldry::graph {
namespace {

constexpr int kMostConditions = 32;

// The values of a sum without its constant.
struct SumRange {
  Linear sum;
  Interval range;
};

Interval Intersection(Interval a, Interval b) {
  return {std::max(a.min, b.min), std::min(a.max, b.max)};
}

// What the comparisons in a gate say of the sums that they compare.
class GateFacts {
 public:
  GateFacts(const Nodes& nodes, const Ranges& ranges, NodeId gate)
      : nodes_(nodes), ranges_(ranges) {
    pending_.emplace_back(gate, true);
    for (int i = 0; i < kMostConditions && !pending_.empty(); ++i) {
      const auto [condition, holds] = pending_.back();
      pending_.pop_back();
      Assume(nodes[condition], holds);
    }
  }

  std::vector<SumRange> sums;

 private:
  void Assume(const Node& condition, bool holds) {
    const NodeId a = condition.operand[0], b = condition.operand[1];
    const Op op = condition.op;
    if (op == Op::kNot) pending_.emplace_back(a, !holds);
    if (op == (holds ? Op::kAnd : Op::kOr))
      pending_.insert(pending_.end(), {{a, holds}, {b, holds}});
    if (op == Op::kNe && nodes_[b].op == Op::kConst && nodes_[b].type.is_bool()) {
      pending_.emplace_back(a, holds != (nodes_[b].immediate != 0));
    }
    if ((op != Op::kLt && op != Op::kLe) || !nodes_[a].type.is_integer()) return;
    const NodeId lesser = holds ? a : b, greater = holds ? b : a;
    const int gap = (op == Op::kLt) == holds ? 1 : 0;
    Narrow(lesser, {ranges_[lesser].min, ranges_[greater].max - gap});
    Narrow(greater, {ranges_[lesser].min + gap, ranges_[greater].max});
  }

  void Narrow(NodeId id, Interval allowed) {
    const Linear sum = Linearize(nodes_, id);
    const std::optional<Interval> bounds = sum.Bounds(ranges_);
    if (sum.terms.empty() || !bounds || !Interval::Of(nodes_[id].type).Contains(*bounds)) return;
    const Wide shift = -Wide{sum.constant};
    const Interval range = Intersection(*bounds, allowed) + Interval{shift, shift};
    for (SumRange& known : sums) {
      if (known.sum.terms != sum.terms) continue;
      known.range = Intersection(known.range, range);
      return;
    }
    sums.push_back({sum, range});
  }

  const Nodes& nodes_;
  const Ranges& ranges_;
  std::vector<std::pair<NodeId, bool>> pending_;
};

// Takes a multiple of `part`'s terms out of `whole` if that removes them all, and gives it, or 0.
Wide TakeMultiple(Linear& whole, const Linear& part) {
  Linear rest = whole;
  Wide multiple = 0;
  for (const Term term : part.terms) {
    const auto* found = std::find_if(rest.terms.begin(), rest.terms.end(),
                                     [term](Term other) { return other.node == term.node; });
    if (found == rest.terms.end()) return 0;
    if (multiple == 0) multiple = found->factor / term.factor;
    if (found->factor != multiple * term.factor) return 0;
    rest.terms.erase(found);
  }
  whole = std::move(rest);
  return multiple;
}

}  // namespace

Interval GatedIndexRange(const Nodes& nodes, const Ranges& ranges, const Node& access) {
  const NodeId index = access.operand[0];
  if (access.gate() == kNoNode) return ranges[index];
  Linear rest = Linearize(nodes, index);
  if (!rest.Bounds(ranges)) return ranges[index];
  const GateFacts facts(nodes, ranges, access.gate());
  Interval range;
  for (const SumRange& known : facts.sums)
    range = range + known.range * TakeMultiple(rest, known.sum);
  range = range + *rest.Bounds(ranges);
  // Otherwise the sum may wrap.
  return Interval::Of(nodes[index].type).Contains(range) ? Intersection(range, ranges[index])
                                                         : ranges[index];
}

}  // namespace foldry::graph
