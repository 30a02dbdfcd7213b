// Integer expressions as sums of multiples.
#pragma once

#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "core/graph/ranges.h"

namespace foldry::graph {

struct Term {
  NodeId node;
  int64_t factor;
  bool operator==(const Term&) const = default;
};

// Equal to its expression modulo 2^width. It is equal outright if its bounds fit the type.
struct Linear {
  absl::InlinedVector<Term, 8> terms;  // by node, and with no factor of 0
  int64_t constant = 0;

  // Adds a term, with factors that wrap as the type does.
  void Add(Type type, NodeId node, uint64_t factor);
  // The sum's values in unbounded arithmetic, unless a factor is absurdly large.
  std::optional<Interval> Bounds(const Ranges& ranges) const;
};

// Looks through a bounded number of additions, subtractions and constant multiples.
Linear Linearize(const Nodes& nodes, NodeId root);

}  // namespace foldry::graph
