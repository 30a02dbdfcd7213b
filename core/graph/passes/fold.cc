#include "core/graph/passes/fold.h"

#include <algorithm>

#include "core/graph/passes/dead_code.h"
#include "core/graph/passes/index_math.h"
#include "core/graph/passes/scopes.h"
#include "core/graph/passes/simplifier.h"

namespace foldry::graph {
namespace {

class Folder {
 public:
  Folder(const Program& program, const Kernel& kernel)
      : nodes_(kernel.nodes),
        scopes_(nodes_),
        simplifier_(program, kernel),
        index_math_(simplifier_, kernel),
        renamed_(nodes_.size()),
        dissolved_(nodes_.size()) {}

  Nodes Run(const Marks& observed) {
    for (NodeId id{0}; id < nodes_.size(); id = NodeId{id + 1}) {
      const Node node = nodes_[id].Renamed(renamed_);
      if (node.is_pure()) {
        renamed_[id] = index_math_.Simplify(simplifier_.Add(node));
      } else if (Isa(node.op, OpClass::kMemory)) {
        renamed_[id] = FoldGate(node);
      } else if (Has(node.op, kParent | kCloses)) {
        id = FoldScope(id, node);
      } else if (node.op != Op::kAssert || simplifier_.Value(node.operand[0]) != 1) {
        renamed_[id] = simplifier_.Add(node);
      }
    }
    return ScheduleLive(simplifier_.nodes(), observed);
  }

 private:
  NodeId FoldGate(Node node) {
    const std::optional<Wide> open =
        node.gate() == kNoNode ? std::nullopt : simplifier_.Value(node.gate());
    const int gate = GateOperand(node.op);
    if (open == 0) {
      if (node.operand_count > gate + 1) return node.operand[gate + 1];
      return node.type.is_void() ? kNoNode : simplifier_.Zero(node.type);
    }
    if (open == 1) {
      node.operand_count = gate;
      std::fill(node.operand.begin() + gate, node.operand.end(), NodeId{});
    }
    return simplifier_.Add(node);
  }

  // Gives the last node that it has dealt with, which is a closer if it skips a scope.
  NodeId FoldScope(NodeId id, const Node& node) {
    if (Has(node.op, kCloses)) {
      if (!dissolved_[scopes_.header(id)]) {
        simplifier_.Add(node);
      } else if (node.op == Op::kElse) {
        return scopes_.partner(id);
      }
      return id;
    }
    // A condition is a count of 0 or 1.
    const Interval trips = simplifier_.ranges()[node.operand[0]];
    const bool once = trips.min == 1 && trips.max == 1 && !scopes_.has_break(id);
    dissolved_[id] = trips.max <= 0 || once;
    if (trips.max <= 0) return scopes_.partner(id);
    if (!once) renamed_[id] = simplifier_.Add(node);
    if (node.op == Op::kLoop && trips.max == 1) renamed_[id] = simplifier_.Zero(node.type);
    return id;
  }

  const Nodes& nodes_;
  const Scopes scopes_;
  Simplifier simplifier_;
  IndexMath index_math_;
  std::vector<NodeId> renamed_;
  std::vector<bool> dissolved_;  // the ifs and loops that leave no scope behind
};

}  // namespace

void Fold(Program& program) {
  Marks observed;
  for (const Buffer& buffer : program.buffers) {
    observed.push_back(buffer.space == Space::kArgument ? 1 : 0);
  }
  // Backwards, since a store to a temporary lives if a later kernel still reads that.
  for (size_t i = program.kernels.size(); i-- > 0;) {
    Kernel& kernel = program.kernels[i];
    kernel.nodes = Folder(program, kernel).Run(observed);
    if (i == 0) break;
    for (const Node& node : kernel.nodes) {
      if (Has(node.op, kReads) && !program.buffers[node.immediate].is_local()) {
        observed[node.immediate] = 1;
      }
    }
  }
  DropUnusedTemporaries(program);
  for (Buffer& buffer : program.buffers) {
    if (buffer.size_nodes.empty()) continue;
    buffer.size_nodes = Folder(program, {.nodes = buffer.size_nodes}).Run(observed);
  }
}

}  // namespace foldry::graph
