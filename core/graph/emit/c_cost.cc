#include "core/graph/emit/c_cost.h"

#include <algorithm>

#include "core/graph/emit/c_vector_syntax.h"

namespace foldry::graph {
namespace {

constexpr Wide kGuessedTrips = 256;
constexpr Wide kMostRuns = Wide{1} << 30;

}  // namespace

CKernelFacts::CKernelFacts(const Program& program, const Kernel& kernel)
    : program(program),
      kernel(kernel),
      nodes(kernel.nodes),
      ranges(program, kernel),
      checks(FindIndexChecks(program, nodes, ranges)),
      buffers(kernel.TouchedBuffers()),
      has_barrier(kernel.Contains(Op::kBarrier)),
      runs(nodes.size()) {
  std::vector<uint32_t> open = {1};
  for (const NodeId id : Ids(nodes)) {
    const Node& node = nodes[id];
    runs[id] = open.back();
    scalar_cost += uint64_t{runs[id]} * ScalarCost(id);
    if (node.op == Op::kEnd) open.pop_back();
    if (node.op == Op::kIf) open.push_back(runs[id]);
    if (node.op != Op::kLoop) continue;
    const Interval count = ranges[node.operand[0]];
    const Wide trips = std::max(count.min, std::min(count.max, kGuessedTrips));
    open.push_back(std::clamp<Wide>(trips * runs[id], 1, kMostRuns));
  }
}

uint32_t CKernelFacts::ScalarCost(NodeId id) const {
  const Node& node = nodes[id];
  if (Isa(node.op, OpClass::kMemory)) {
    const bool is_register = program.buffers[node.immediate].space == Space::kPrivate &&
                             nodes[node.operand[0]].op == Op::kConst;
    const bool is_checked = checks[id].is_needed && !checks[id].is_covered;
    return kInstructionCost *
           ((is_register ? 0 : 1) + (is_checked ? 2 : 0) + (node.gate() == kNoNode ? 0 : 1));
  }
  if (!Isa(node.op, OpClass::kArithmetic)) return 0;
  if (Has(node.op, kApproximate)) return 30 * kInstructionCost;
  // Most of these end up in an address.
  const bool is_index = node.type == kI32 && node.operand_count == 2 &&
                        (node.op == Op::kAdd || nodes[node.operand[1]].op == Op::kConst);
  return is_index ? 1 : kInstructionCost;
}

uint32_t CKernelFacts::VectorCost(NodeId id, int lanes) const {
  const Node& node = nodes[id];
  const Node& last = nodes[node.operands().back()];
  const bool divides = (node.op == Op::kDiv || node.op == Op::kRem) && node.type.is_integer() &&
                       last.op != Op::kConst;
  if (divides || GoesLaneByLane(nodes, node)) return lanes * (ScalarCost(id) + kInstructionCost);
  // Compilers split vectors that outgrow a register, and not always well.
  const bool is_wide = std::max(node.type.width(), last.type.width()) * lanes > 256;
  if (!is_wide) return kInstructionCost;
  return (Isa(node.op, OpClass::kCompare) ? 2 * lanes : 4) * kInstructionCost;
}

}  // namespace foldry::graph
