// What conditions say of the values that they compare.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/graph/graph.h"

namespace foldry::graph {

// That a test holds, or that it does not. Each comparison of integers has one spelling, so
// `i < n` and `!(n <= i)` are the same fact.
struct Fact {
  enum Test : uint8_t {
    kLess,   // a < b
    kEqual,  // a == b
    kTrue,   // a, which is any other bool
  };
  Test test;
  bool holds;
  NodeId a, b = kNoNode;
  bool operator==(const Fact&) const = default;
};

// All of them hold.
using Facts = absl::InlinedVector<Fact, 8>;

// Facts that together say just that the condition has that value. kNoNode gives none.
Facts FactsOf(const Nodes& nodes, NodeId condition, bool holds = true);

bool Implies(const Facts& known, const Facts& wanted);

// Follows a kernel's statements in order, and knows what held for an invocation to get there.
class PathFacts {
 public:
  // The nodes may grow.
  explicit PathFacts(const Nodes& nodes) : nodes_(nodes) {}

  void Follow(const Node& statement);
  // What holds here where the gate, which may be kNoNode, is open.
  Facts With(NodeId gate) const;

 private:
  struct Scope {
    NodeId condition;  // of an if, until its else
    size_t outer_facts;
  };

  void Assume(NodeId condition, bool holds);

  const Nodes& nodes_;
  std::vector<Fact> facts_;
  std::vector<Scope> scopes_;
  bool just_left_ = false;  // by a return or a break
};

}  // namespace foldry::graph
