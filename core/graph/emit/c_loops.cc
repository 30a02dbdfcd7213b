#include "core/graph/emit/c_loops.h"

#include <algorithm>

#include "core/graph/passes/linear.h"

namespace foldry::graph {
namespace {

// The longest step that Clang covers with plain loads and shuffles.
constexpr int64_t kLongestDenseStep = 8;

bool IsScattered(const Program& program, const Nodes& nodes, const Node& access, NodeId loop) {
  const Buffer& buffer = program.buffers[access.immediate];
  if (buffer.space != Space::kArgument) return false;
  const int64_t longest = (access.gate() == kNoNode ? kLongestDenseStep : 1) / buffer.type.lanes;
  const Linear index = Linearize(nodes, access.operand[0]);
  // What does not change within the loop has been hoisted before it.
  return std::any_of(index.terms.begin(), index.terms.end(), [&](Term term) {
    return term.node > loop ||
           (term.node == loop && (term.factor > longest || term.factor < -longest));
  });
}

}  // namespace

std::vector<NodeId> LoopsToKeepScalar(const Program& program, const Nodes& nodes) {
  std::vector<NodeId> loops;
  // Only innermost loops are vectorised. This is the latest, while it is open.
  NodeId loop = kNoNode;
  int branches = 0;
  bool has_vectors = false;
  for (const NodeId id : Ids(nodes)) {
    const Node& node = nodes[id];
    if (node.op == Op::kLoop) {
      loop = id;
      branches = 0;
      has_vectors = false;
    }
    if (loop == kNoNode) continue;
    has_vectors |= Isa(node.op, OpClass::kMemory) && node.part != 0;
    if (node.op == Op::kIf) ++branches;
    if (node.op != Op::kEnd || branches-- > 0) continue;
    const auto is_scattered = [&](const Node& inner) {
      return Isa(inner.op, OpClass::kMemory) && IsScattered(program, nodes, inner, loop);
    };
    if (has_vectors && std::any_of(&nodes[loop], &node, is_scattered)) loops.push_back(loop);
    loop = kNoNode;
  }
  return loops;
}

bool IsShortRun(const Nodes& nodes, NodeId start) {
  constexpr size_t kMostNodes = 24;
  for (size_t id = start + 1; id < start + kMostNodes; ++id) {
    if (id == nodes.size()) return true;
    if (Has(nodes[id].op, kParent | kCloses)) return nodes[id].op == Op::kEnd;
  }
  return false;
}

}  // namespace foldry::graph
