// Ranges that hold only where some facts do, such as behind a gate.
#pragma once

#include <vector>

#include "core/graph/passes/facts.h"
#include "core/graph/passes/linear.h"
#include "core/graph/ranges.h"

namespace foldry::graph {

// What comparisons say of the sums that they compare. An interval may come out empty.
class GatedSums {
 public:
  // The values of a sum without its constant.
  struct Known {
    Linear sum;
    Interval range;
  };

  GatedSums(const Nodes& nodes, const Ranges& ranges, const Facts& facts);

  const std::vector<Known>& known() const { return known_; }
  // As Linear::Bounds, which must give a value.
  Interval Bounds(Linear sum) const;

 private:
  void Narrow(NodeId id, Interval allowed);

  const Nodes& nodes_;
  const Ranges& ranges_;
  std::vector<Known> known_;
};

// The values that a memory operation's index can have where its gate is open. Padding makes indices
// that leave their buffer only where the gate is shut.
Interval GatedIndexRange(const Nodes& nodes, const Ranges& ranges, const Node& access);

}  // namespace foldry::graph
