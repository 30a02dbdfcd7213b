// The nesting of a kernel's statements.
#pragma once

#include <vector>

#include "core/graph/graph.h"

namespace foldry::graph {

class Scopes {
 public:
  explicit Scopes(const Nodes& nodes);

  // The if, else or loop whose scope holds the node. For an else or an end, the one that it closes.
  NodeId parent(NodeId id) const { return links_[id].parent; }
  // The else or end that closes an if, an else or a loop. For a break, the loop that it leaves.
  NodeId partner(NodeId id) const { return links_[id].partner; }
  bool has_break(NodeId loop) const { return links_[loop].has_break; }
  // For an if, its else counts too.
  bool has_collective(NodeId opener) const { return links_[opener].has_collective; }
  // The if or loop that an else or an end belongs to.
  NodeId header(NodeId closer) const;
  size_t deepest() const { return deepest_; }

 private:
  struct Links {
    NodeId parent = kNoNode;
    NodeId partner = kNoNode;
    bool is_else = false;
    bool has_break = false;
    bool has_collective = false;
  };
  std::vector<Links> links_;
  size_t deepest_ = 0;
};

}  // namespace foldry::graph
