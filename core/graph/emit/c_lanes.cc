#include "core/graph/emit/c_lanes.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "core/graph/passes/linear.h"

namespace foldry::graph {
namespace {

// Each lane has its own copy, on the stack.
constexpr uint64_t kMostPrivateBytesInLanes = 4 << 10;
// Compilers take two to three times as long over lanes, and more than in step with their number.
constexpr size_t kMostNodesInLanes = 8192;

using Step = std::optional<int32_t>;

// Gathers the accesses of a straight run of statements into Columns.
class ColumnFinder {
 public:
  ColumnFinder(const CKernelFacts& facts, LanePlan& plan) : facts_(facts), plan_(plan) {}

  void Run() {
    for (const NodeId id : Ids(facts_.nodes)) {
      if (Isa(facts_.nodes[id].op, OpClass::kMemory)) {
        Add(id);
      } else if (!facts_.nodes[id].is_pure()) {
        CloseAll();
      }
    }
    CloseAll();
  }

 private:
  // The gate, and the terms of the index.
  using Row = std::pair<NodeId, std::vector<std::pair<NodeId, int64_t>>>;
  using ByOffset = std::multimap<int64_t, NodeId>;
  // Accesses to one buffer that may pass each other: loads, or stores to distinct places of a row.
  struct Accesses {
    Op op = Op::kLoad;
    std::map<Row, ByOffset> rows;
  };

  bool MayBeColumn(NodeId id) const {
    const Node& node = facts_.nodes[id];
    const Buffer& buffer = facts_.program.buffers[node.immediate];
    const Step step = plan_.steps[node.operand[0]];
    const Type index = facts_.nodes[node.operand[0]].type;
    if (!step || *step == 0 || int64_t{*step} * buffer.type.lanes == 1) return false;
    // Indices that are in bounds then differ by just what their sums say, with no wrapping.
    const auto is_backwards = [](const auto& bound) {
      return bound.first.kind == Field::kStride && ValueOf(kI32, bound.second) < 0;
    };
    return (index == kI32 || index == kI64) && !facts_.checks[id].is_needed &&
           std::none_of(buffer.bound.begin(), buffer.bound.end(), is_backwards) &&
           buffer.space != Space::kPrivate && buffer.type.width() == 32 && plan_.masked[id] == 0 &&
           plan_.IsUniform(node.gate());
  }

  void Add(NodeId id) {
    const Node& node = facts_.nodes[id];
    Accesses& open = open_[node.immediate];
    const bool is_store = node.op == Op::kStore, may_be_column = MayBeColumn(id);
    if (open.op != node.op || (is_store && !may_be_column)) Close(open);
    open.op = node.op;
    if (!may_be_column) return;

    const Linear index = Linearize(facts_.nodes, node.operand[0]);
    if (index.constant != static_cast<int32_t>(index.constant)) return Close(open);
    Row row = {node.gate(), {}};
    for (const Term term : index.terms) row.second.emplace_back(term.node, term.factor);
    const int64_t offset =
        index.constant * facts_.program.buffers[node.immediate].type.lanes + node.part;
    if (is_store && (!open.rows.contains(row) || open.rows[row].contains(offset))) Close(open);
    open.rows[row].emplace(offset, id);
  }

  void CloseAll() {
    for (auto& [buffer, open] : open_) Close(open);
    open_.clear();
  }

  void Close(Accesses& open) {
    for (const auto& [row, accesses] : std::exchange(open.rows, {})) {
      for (auto next = accesses.begin(); next != accesses.end();) {
        const int64_t first = next->first;
        int64_t end = first;
        while (accesses.contains(end)) ++end;
        int64_t from = first;
        for (; from + 4 <= end; from += 4) Take(accesses, from, from);
        // Loads may read some columns again.
        if (open.op == Op::kLoad && from != first && from != end) Take(accesses, end - 4, from);
        next = accesses.lower_bound(end);
      }
    }
  }

  // Makes the four columns from `first` on, for the accesses from `from` on.
  void Take(const ByOffset& accesses, int64_t first, int64_t from) {
    Columns columns{kNoNode, 0, {}};
    const auto index = static_cast<uint32_t>(plan_.columns.size());
    for (auto it = accesses.lower_bound(from); it != accesses.lower_bound(first + 4); ++it) {
      const auto [offset, id] = *it;
      const auto place = static_cast<uint32_t>(offset - first);
      plan_.column_of[id] = {index, place};
      columns.stores[place] = id;
      const bool is_load = facts_.nodes[id].op == Op::kLoad;
      if (columns.site != kNoNode && (id < columns.site) != is_load) continue;
      columns.site = id;
      columns.offset = first - offset;
    }
    plan_.columns.push_back(columns);
  }

  const CKernelFacts& facts_;
  LanePlan& plan_;
  std::map<uint64_t, Accesses> open_;
};

class LanePlanner {
 public:
  LanePlanner(const CKernelFacts& facts, LaneAxis along) : facts_(facts), nodes_(facts.nodes) {
    plan_.along = along;
    plan_.steps.resize(nodes_.size());
    plan_.masked.resize(nodes_.size());
  }

  std::optional<LanePlan> Run(Wide plain_cost) && {
    const bool returns = facts_.kernel.Contains(Op::kReturn);
    for (const NodeId id : Ids(nodes_)) {
      plan_.steps[id] = StepOf(nodes_[id]);
      if (nodes_[id].is_pure()) continue;
      plan_.masked[id] = returns || divergent_scopes_ > 0;
      if (!Follow(id)) return std::nullopt;
    }
    ColumnFinder(facts_, plan_).Run();
    for (const NodeId id : Ids(nodes_)) plan_.cost += uint64_t{facts_.runs[id]} * Cost(id);
    plan_.cost /= kMostNativeLanes;
    if (!plan_.along.is_local) PlanLoops(plain_cost);
    return std::move(plan_);
  }

 private:
  const Buffer& BufferOf(const Node& node) const { return facts_.program.buffers[node.immediate]; }

  Step StepOf(const Node& node) const {
    if (Isa(node.op, OpClass::kAxis)) {
      const Op counter = plan_.along.is_local ? Op::kLocalId : Op::kWorkgroupId;
      return node.part == plan_.along.axis && (node.op == counter || node.op == Op::kGlobalId);
    }
    if (node.op == Op::kLoad && BufferOf(node).space == Space::kPrivate) return std::nullopt;
    const auto is_uniform = [this](NodeId id) { return plan_.IsUniform(id); };
    if (std::all_of(node.operands().begin(), node.operands().end(), is_uniform)) return 0;
    if (!node.is_pure() || !node.type.is_integer() || node.type.width() < 32) return std::nullopt;

    const NodeId left = node.operand[0], right = node.operands().back();
    const Step a = plan_.steps[left], b = plan_.steps[right];
    if (!a || !b) return std::nullopt;
    const auto small = [](Wide step) {
      return step == static_cast<int32_t>(step) && step != std::numeric_limits<int32_t>::min()
                 ? Step(static_cast<int32_t>(step))
                 : std::nullopt;
    };
    const auto constant = [&](NodeId id) { return ValueOf(nodes_[id].type, nodes_[id].immediate); };
    switch (node.op) {
      case Op::kAdd:
        return small(Wide{*a} + *b);
      case Op::kSub:
        return small(Wide{*a} - *b);
      case Op::kNeg:
        return -*a;
      case Op::kMul:
        if (nodes_[left].op == Op::kConst) return small(*b * constant(left));
        return nodes_[right].op == Op::kConst ? small(*a * constant(right)) : std::nullopt;
      case Op::kShl:
        if (nodes_[right].op != Op::kConst || nodes_[right].immediate > 30) return std::nullopt;
        return small(*a * (Wide{1} << nodes_[right].immediate));
      case Op::kCast:
      case Op::kBitcast:
        return node.type.width() <= nodes_[left].type.width() || StepsExactly(facts_, left, *a)
                   ? a
                   : std::nullopt;
      default:
        return std::nullopt;
    }
  }

  // Tracks the scopes. It is false where lanes would part for longer than a mask can express.
  bool Follow(NodeId id) {
    const Node& node = nodes_[id];
    if (node.op == Op::kIf || node.op == Op::kLoop) {
      scopes_.push_back(id);
      if (Diverges(id)) ++divergent_scopes_;
      return node.op == Op::kIf || !Diverges(id);
    }
    if (node.op == Op::kEnd) {
      if (Diverges(scopes_.back())) --divergent_scopes_;
      scopes_.pop_back();
    }
    if (node.op == Op::kBreak) {
      for (size_t i = scopes_.size() - 1; nodes_[scopes_[i]].op != Op::kLoop; --i) {
        if (Diverges(scopes_[i])) return false;
      }
    }
    // Otherwise it could leave a mask with no lane in it.
    if (node.op == Op::kReturn && divergent_scopes_ > 0) {
      return divergent_scopes_ == 1 && Diverges(scopes_.back()) && Has(nodes_[id + 1].op, kCloses);
    }
    // A store that all lanes make to one place is a race. It keeps the order that it has in plain
    // C.
    return node.op != Op::kStore || BufferOf(node).space == Space::kPrivate ||
           !plan_.IsUniform(node.operand[0]) || !plan_.IsUniform(node.gate()) ||
           divergent_scopes_ > 0;
  }

  bool Diverges(NodeId scope) const { return !plan_.IsUniform(nodes_[scope].operand[0]); }

  uint32_t Cost(NodeId id) const {
    const Node& node = nodes_[id];
    const bool is_memory = Isa(node.op, OpClass::kMemory);
    if (plan_.steps[id] && node.op != Op::kStore) return facts_.ScalarCost(id);
    if (!is_memory) {
      return node.is_pure() ? facts_.VectorCost(id, kMostNativeLanes) : 3 * kInstructionCost;
    }
    const Buffer& buffer = BufferOf(node);
    const Step step = plan_.steps[node.operand[0]];
    const uint32_t scalar = facts_.ScalarCost(id);
    const uint32_t test = plan_.masked[id] != 0 || !plan_.IsUniform(node.gate()) ? 3 : 0;
    if (plan_.column_of.contains(id)) return scalar + 3 * kInstructionCost;
    if (buffer.space == Space::kPrivate ? step == 0
                                        : step && *step * int64_t{buffer.type.lanes} == 1)
      return scalar + test * kInstructionCost;
    if (step && buffer.space != Space::kPrivate) return scalar + (14 + test) * kInstructionCost;
    return kMostNativeLanes * (scalar + (2 + test) * kInstructionCost);
  }

  void PlanLoops(Wide plain_cost) {
    Marks moves(nodes_.size());  // with another axis
    std::map<uint64_t, int> uses;
    plan_.goes_outermost = true;
    for (const NodeId id : Ids(nodes_)) {
      const Node& node = nodes_[id];
      moves[id] = Isa(node.op, OpClass::kAxis) && node.part != plan_.along.axis;
      for (const NodeId operand : node.operands()) moves[id] |= moves[operand];
      if (!Isa(node.op, OpClass::kMemory) || BufferOf(node).space == Space::kPrivate) continue;
      uses[node.immediate] |= Info(node.op).flags & (kReads | kWrites);
      if (node.op == Op::kLoad && facts_.runs[id] > 1 && !plan_.steps[id] && moves[id] != 0) {
        plan_.goes_outermost = false;
      }
    }
    plan_.goes_outermost &= *std::max_element(facts_.runs.begin(), facts_.runs.end()) > 1;

    const Interval count = facts_.ranges.workgroups(plan_.along.axis);
    const Wide left = count.max % kMostNativeLanes;
    if (count.min == count.max && left == 0) return;
    // An invocation may run twice if it reads nothing that is written.
    const bool may_repeat = std::none_of(
        uses.begin(), uses.end(), [](const auto& use) { return use.second == (kReads | kWrites); });
    const bool overlaps = may_repeat && count.min >= kMostNativeLanes;
    plan_.remainder = overlaps ? LanePlan::kOverlap : LanePlan::kScalars;
    const Wide last = overlaps ? kMostNativeLanes * plan_.cost : left * plain_cost;
    plan_.cost = ((count.max - left) * plan_.cost + last) / count.max;
  }

  const CKernelFacts& facts_;
  const Nodes& nodes_;
  LanePlan plan_;
  std::vector<NodeId> scopes_;
  int divergent_scopes_ = 0;
};

}  // namespace

bool StepsExactly(const CKernelFacts& facts, NodeId id, int32_t step) {
  const Interval range = facts.ranges[id], all = Interval::Of(facts.nodes[id].type);
  return range.max - range.min + std::abs(int64_t{step}) <= all.max - all.min;
}

std::optional<LanePlan> PlanLanes(const CKernelFacts& facts, Wide plain_cost) {
  const Kernel& kernel = facts.kernel;
  const LocalBytes bytes = facts.program.LocalBytesOf(kernel);
  if (bytes.invocation > kMostPrivateBytesInLanes || facts.nodes.size() > kMostNodesInLanes)
    return std::nullopt;
  // Eight narrow integers fill too little of a register, and compilers do better with plain loops.
  const auto is_narrow = [&](uint32_t buffer) {
    const Type type = facts.program.buffers[buffer].type;
    return type.width() < 32 && !type.is_float();
  };
  if (std::ranges::all_of(facts.buffers, is_narrow)) return std::nullopt;
  const bool is_local = kernel.invocations() > 1;
  if (!is_local && (facts.has_barrier || bytes.workgroup > 0)) return std::nullopt;
  std::optional<LanePlan> best;
  for (int axis = 0; axis < 3; ++axis) {
    if (is_local ? kernel.workgroup_size[axis] % kMostNativeLanes != 0
                 : facts.ranges.workgroups(axis).max < kMostNativeLanes) {
      continue;
    }
    std::optional<LanePlan> plan = LanePlanner(facts, {axis, is_local}).Run(plain_cost);
    if (plan && plan->cost < (best ? best->cost : plain_cost * 3 / 4)) best = std::move(plan);
  }
  return best;
}

}  // namespace foldry::graph
