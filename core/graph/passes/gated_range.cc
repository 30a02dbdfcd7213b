#include "core/graph/passes/gated_range.h"

#include <algorithm>
#include <utility>

namespace foldry::graph {
namespace {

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

GatedSums::GatedSums(const Nodes& nodes, const Ranges& ranges, const Facts& facts)
    : nodes_(nodes), ranges_(ranges) {
  for (const auto [test, holds, a, b] : facts) {
    if (test == Fact::kEqual && holds) {
      Narrow(a, ranges[b]);
      Narrow(b, ranges[a]);
    }
    if (test != Fact::kLess) continue;
    const NodeId lesser = holds ? a : b, greater = holds ? b : a;
    const int gap = holds ? 1 : 0;
    Narrow(lesser, {ranges[lesser].min, ranges[greater].max - gap});
    Narrow(greater, {ranges[lesser].min + gap, ranges[greater].max});
  }
}

void GatedSums::Narrow(NodeId id, Interval allowed) {
  const Linear sum = Linearize(nodes_, id);
  const std::optional<Interval> bounds = sum.Bounds(ranges_);
  if (sum.terms.empty() || !bounds || !Interval::Of(nodes_[id].type).Contains(*bounds)) return;
  const Wide shift = -Wide{sum.constant};
  const Interval range = (*bounds & allowed) + Interval{shift, shift};
  for (Known& known : known_) {
    if (known.sum.terms != sum.terms) continue;
    known.range = known.range & range;
    return;
  }
  known_.push_back({sum, range});
}

Interval GatedSums::Bounds(Linear sum) const {
  Interval range;
  for (const Known& known : known_) range = range + known.range * TakeMultiple(sum, known.sum);
  return range + *sum.Bounds(ranges_);
}

Interval GatedIndexRange(const Nodes& nodes, const Ranges& ranges, const Node& access) {
  const NodeId index = access.operand[0];
  if (access.gate() == kNoNode) return ranges[index];
  const Linear sum = Linearize(nodes, index);
  if (!sum.Bounds(ranges)) return ranges[index];
  const Interval range = GatedSums(nodes, ranges, FactsOf(nodes, access.gate())).Bounds(sum);
  // Otherwise the sum may wrap.
  return Interval::Of(nodes[index].type).Contains(range) ? range & ranges[index] : ranges[index];
}

}  // namespace foldry::graph
