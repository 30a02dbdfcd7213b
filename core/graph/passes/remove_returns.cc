#include "core/graph/passes/remove_returns.h"

#include "core/graph/builder.h"
#include "core/graph/passes/schedule.h"
#include "core/graph/passes/scopes.h"

namespace foldry::graph {
namespace {

// The first node that may run after a return: a loop around one runs its start again.
NodeId FirstAfterReturn(const Nodes& nodes, const Scopes& scopes) {
  for (const NodeId id : Ids(nodes)) {
    if (nodes[id].op != Op::kReturn) continue;
    NodeId first = id;
    for (NodeId outer = id; outer != kNoNode; outer = scopes.parent(outer)) {
      if (nodes[outer].op == Op::kLoop) first = outer;
    }
    return first;
  }
  return kNoNode;
}

class ReturnRemover {
 public:
  ReturnRemover(size_t size, uint32_t flag) : builder(size), flag_(flag) {}

  // `node` is a statement that an invocation may reach after it has returned.
  NodeId AddGated(Node node, bool holds_collective) {
    if (node.op == Op::kReturn) {
      builder.Statement(Op::kStore, {builder.Const(kI32, 0), builder.Const(kBool, 1)}, flag_);
      returned_ = kNoNode;
      return kNoNode;
    }
    NodeId& first = node.operand[0];
    if (Isa(node.op, OpClass::kMemory)) {
      const NodeId running = builder.Unary(Op::kNot, Returned()), gate = node.gate();
      if (gate == kNoNode) ++node.operand_count;
      node.operand[GateOperand(node.op)] =
          gate == kNoNode ? running : builder.Binary(Op::kAnd, gate, running);
    } else if (node.op == Op::kAssert) {
      first = builder.Binary(Op::kOr, first, Returned());
    } else if (Isa(node.op, OpClass::kSubgroup)) {
      const Type type = builder[first].type;
      NodeId zero = builder.Const(type.lane(), 0);
      if (type.is_vector()) zero = builder.Add(Node::Make(Op::kSplat, type, {zero}));
      first = builder.Select(Returned(), zero, first);
    }
    const NodeId id = builder.Add(node);
    if (Has(node.op, kParent | kCloses)) returned_ = kNoNode;
    // Its count may be anything once loads are gated, and its work is void.
    if (node.op == Op::kLoop && !holds_collective) {
      builder.Statement(Op::kIf, {Returned()});
      builder.Statement(Op::kBreak);
      builder.Statement(Op::kEnd);
    }
    return id;
  }

  Builder builder;

 private:
  NodeId Returned() {
    if (returned_ == kNoNode) {
      returned_ = builder.Add(Node::Make(Op::kLoad, kBool, {builder.Const(kI32, 0)}, flag_));
    }
    return returned_;
  }

  const uint32_t flag_;
  NodeId returned_ = kNoNode;  // the flag's latest load, while it is in scope and current
};

}  // namespace

Nodes RemoveReturns(const Nodes& nodes, uint32_t flag) {
  const Scopes scopes(nodes);
  const NodeId first_gated = FirstAfterReturn(nodes, scopes);
  ReturnRemover remover(nodes.size(), flag);
  std::vector<NodeId> renamed(nodes.size());
  for (const NodeId id : Ids(nodes)) {
    const Node node = nodes[id].Renamed(renamed);
    renamed[id] = id < first_gated || node.is_pure()
                      ? remover.builder.Add(node)
                      : remover.AddGated(node, scopes.has_collective(id));
  }
  return Schedule(remover.builder.nodes());
}

void NestAfterReturns(Kernel& kernel) {
  if (!kernel.Contains(Op::kReturn) || kernel.Contains(OpClass::kCollective)) return;
  const Nodes& nodes = kernel.nodes;
  const Scopes scopes(nodes);
  Builder builder(nodes.size());
  std::vector<NodeId> renamed(nodes.size());
  size_t opened = 0;
  for (NodeId id{0}; id < nodes.size(); id = NodeId{id + 1}) {
    const Node node = nodes[id].Renamed(renamed);
    const bool only_returns =
        node.op == Op::kIf && nodes[id + 1].op == Op::kReturn && nodes[id + 2].op == Op::kEnd;
    if (only_returns && scopes.parent(id) == kNoNode &&
        scopes.deepest() + opened + 2 < kMaxNesting) {
      builder.Statement(Op::kIf, {builder.Unary(Op::kNot, node.operand[0])});
      ++opened;
      id = scopes.partner(id);
    } else {
      renamed[id] = builder.Add(node);
    }
  }
  for (; opened > 0; --opened) builder.Statement(Op::kEnd);
  kernel.nodes = Schedule(builder.nodes());
}

}  // namespace foldry::graph
