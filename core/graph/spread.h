// How widely a value is shared.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/graph/graph.h"

namespace foldry::graph {

// The largest unit in which all invocations certainly see the same value.
enum class Spread : uint8_t { kProgram, kWorkgroup, kInvocation };

// `earlier` holds the spreads of the node's operands.
inline Spread SpreadOf(const Node& node, const std::vector<Spread>& earlier) {
  if (Has(node.op, kVarying)) return Spread::kInvocation;
  const bool from_operands = node.is_pure() && node.operand_count > 0;
  Spread spread = from_operands || Has(node.op, kGlobal) ? Spread::kProgram : Spread::kWorkgroup;
  for (const NodeId operand : node.operands()) spread = std::max(spread, earlier[operand]);
  return spread;
}

inline std::vector<Spread> Spreads(const Nodes& nodes) {
  std::vector<Spread> spreads;
  spreads.reserve(nodes.size());
  for (const Node& node : nodes) spreads.push_back(SpreadOf(node, spreads));
  return spreads;
}

}  // namespace foldry::graph
