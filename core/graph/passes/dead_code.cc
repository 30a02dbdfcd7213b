#include "core/graph/passes/dead_code.h"

#include "absl/container/flat_hash_map.h"
#include "core/graph/passes/schedule.h"
#include "core/graph/passes/scopes.h"

namespace foldry::graph {

Nodes ScheduleLive(const Program& program, const Nodes& nodes) {
  const Scopes scopes(nodes);
  Marks live(nodes.size());
  std::vector<NodeId> pending;
  const auto mark = [&](NodeId id) {
    if (id == kNoNode || live[id] != 0) return;
    live[id] = 1;
    pending.push_back(id);
  };
  // Statements that live only if a local buffer is read, or a loop runs.
  using Waiting = absl::flat_hash_map<uint64_t, std::vector<NodeId>>;
  Waiting writes, breaks;
  const auto release = [&](Waiting& waiting, uint64_t key) {
    if (waiting.empty()) return;
    if (const auto entry = waiting.extract(key)) {
      for (const NodeId id : entry.mapped()) mark(id);
    }
  };

  for (const NodeId id : Ids(nodes)) {
    const Node& node = nodes[id];
    if (Has(node.op, kWrites) && program.buffers[node.immediate].space != Space::kArgument) {
      writes[node.immediate].push_back(id);
    } else if (Has(node.op, kWrites | kEssential)) {
      mark(id);
    } else if (node.op == Op::kBreak) {
      breaks[scopes.partner(id)].push_back(id);
    }
  }
  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    const Node& node = nodes[id];
    for (const NodeId operand : node.operands()) mark(operand);
    if (node.is_pure()) continue;
    mark(scopes.parent(id));
    if (Has(node.op, kReads)) release(writes, node.immediate);
    if (node.op == Op::kLoop) release(breaks, id);
  }
  for (const NodeId id : Ids(nodes)) {
    if (nodes[id].op == Op::kEnd) live[id] = live[scopes.header(id)];
  }
  return Schedule(nodes, live);
}

}  // namespace foldry::graph
