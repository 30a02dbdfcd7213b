#include "core/graph/passes/dead_code.h"

#include <utility>

#include "absl/container/flat_hash_map.h"
#include "core/graph/passes/scopes.h"

namespace foldry::graph {

Nodes ScheduleLive(const Nodes& nodes, const Marks& observed) {
  const Scopes scopes(nodes);
  Marks live(nodes.size());
  std::vector<NodeId> pending;
  const auto mark = [&](NodeId id) {
    if (id == kNoNode || live[id] != 0) return;
    live[id] = 1;
    pending.push_back(id);
  };
  // Statements that live only if their buffer is read here, or a loop runs.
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
    if (Has(node.op, kWrites) && observed[node.immediate] == 0) {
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

void DropUnusedTemporaries(Program& program) {
  // They stand last, so no other buffer moves.
  std::vector<Buffer>& buffers = program.buffers;
  if (buffers.empty() || buffers.back().space != Space::kTemporary) return;
  Marks touched(buffers.size());
  for (const Kernel& kernel : program.kernels) {
    for (const uint32_t index : kernel.TouchedBuffers()) touched[index] = 1;
  }
  std::vector<uint32_t> moved_to(buffers.size());
  uint32_t kept = 0;
  for (uint32_t index = 0; index < buffers.size(); ++index) {
    if (buffers[index].space == Space::kTemporary && touched[index] == 0) continue;
    if (kept != index) buffers[kept] = std::move(buffers[index]);
    moved_to[index] = kept++;
  }
  buffers.resize(kept);
  for (Kernel& kernel : program.kernels) {
    for (Node& node : kernel.nodes) {
      if (node.names_buffer()) node.immediate = moved_to[node.immediate];
    }
  }
}

}  // namespace foldry::graph
