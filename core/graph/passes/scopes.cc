#include "core/graph/passes/scopes.h"

#include <algorithm>

namespace foldry::graph {

Scopes::Scopes(const Nodes& nodes) : links_(nodes.size()) {
  struct Open {
    NodeId opener, header, loop;
  };
  std::vector<Open> open = {{kNoNode, kNoNode, kNoNode}};
  for (const NodeId id : Ids(nodes)) {
    const Op op = nodes[id].op;
    const Open inner = open.back();
    links_[id].parent = inner.opener;
    if (nodes[id].is_pure()) continue;
    if (Has(op, kCloses)) {
      links_[inner.opener].partner = id;
      open.pop_back();
    }
    if (Has(op, kParent)) {
      links_[id].is_else = op == Op::kElse;
      open.push_back({id, op == Op::kElse ? inner.header : id, op == Op::kLoop ? id : inner.loop});
      deepest_ = std::max(deepest_, open.size() - 1);
    }
    if (op == Op::kBreak) {
      links_[id].partner = inner.loop;
      links_[inner.loop].has_break = true;
    }
    const bool collective =
        Isa(op, OpClass::kCollective) || (op == Op::kEnd && has_collective(inner.header));
    if (collective && open.size() > 1) links_[open.back().header].has_collective = true;
  }
}

NodeId Scopes::header(NodeId closer) const {
  const NodeId opener = parent(closer);
  return links_[opener].is_else ? parent(opener) : opener;
}

}  // namespace foldry::graph
