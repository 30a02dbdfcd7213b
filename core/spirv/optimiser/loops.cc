#include "core/spirv/optimiser/loops.h"

#include <algorithm>
#include <array>

#include "core/spirv/optimiser/flow.h"
#include "core/spirv/optimiser/integers.h"

namespace foldry::spirv::opt {
namespace {

// A test that depends on more values than this is not that of a counted loop.
constexpr size_t kLargestSlice = 48;

using Slice = absl::InlinedVector<const Instruction*, 16>;

// Whether the `if` that `header` heads is straight-line code once its condition is known.
bool MayDropMerge(const Block& header) {
  if (header.merge->forward_edges() != 1) return false;
  const Block& from = *header.merge->predecessors[0];
  return &from == &header ||
         (from.parent == &header && from.merge == nullptr && from.last->op == Op::OpBranch);
}

// All that `condition` is computed from, itself first. Empty unless that is constants, integer
// arithmetic, and phis of the headers that `is_counting` accepts.
template <typename Predicate>
Slice FindSlice(const Draft& draft, Id condition, Predicate is_counting) {
  Slice slice = {&draft[condition]};
  const auto add = [&](Id id) {
    if (std::find(slice.begin(), slice.end(), &draft[id]) == slice.end())
      slice.push_back(&draft[id]);
  };
  for (size_t i = 0; i < slice.size(); ++i) {
    const Instruction& inst = *slice[i];
    if (inst.Has(Instruction::kScalarConstant)) continue;
    if (inst.block == nullptr || slice.size() > kLargestSlice) return {};
    if (inst.op == Op::OpPhi && inst.block->is_loop() && is_counting(*inst.block)) {
      add(InitialValue(inst));
      add(InputFrom(inst, LatchOf(*inst.block)));
    } else if (IsIntegerInstruction(draft, inst)) {
      for (const Id id : inst.operands()) add(id);
    } else {
      return {};
    }
  }
  return slice;
}

// Runs a slice, one trip at a time.
class SliceRunner {
 public:
  SliceRunner(const Draft& draft, const Slice& slice) : draft_(draft), slice_(slice) {
    const auto position = [&](Id id) -> uint8_t {
      return std::find(slice.begin(), slice.end(), &draft[id]) - slice.begin();
    };
    for (const Instruction* inst : slice) {
      Step& step = steps_.emplace_back();
      if (inst->op == Op::OpPhi) {
        step.operands = {position(InitialValue(*inst)),
                         position(InputFrom(*inst, LatchOf(*inst->block)))};
      } else if (inst->block != nullptr) {
        std::transform(inst->words, inst->words + inst->size, step.operands.begin(), position);
      }
    }
  }

  // Gives each phi its initial value on the first call, and then its next.
  void StartTrip() {
    const size_t input = trip_ == 1 ? 0 : 1;
    for (size_t i = 0; i < slice_.size(); ++i) {
      if (slice_[i]->op == Op::OpPhi) steps_[i].next = ValueOf(steps_[i].operands[input]);
    }
    ++trip_;
    for (size_t i = 0; i < slice_.size(); ++i) {
      if (slice_[i]->op == Op::OpPhi) steps_[i].value = steps_[i].next;
    }
  }

  // Empty where the value is undefined.
  // NOLINTNEXTLINE(misc-no-recursion): a slice is small, and each of its cycles has a phi.
  std::optional<uint64_t> ValueOf(size_t position) {
    const Instruction& inst = *slice_[position];
    Step& step = steps_[position];
    if (inst.op == Op::OpPhi || std::exchange(step.trip, trip_) == trip_) return step.value;
    if (inst.block == nullptr) return step.value = draft_.BitsOf(inst.result);
    std::array<uint64_t, 3> operands{};
    for (uint32_t i = 0; i < inst.size; ++i) {
      const std::optional<uint64_t> operand = ValueOf(step.operands[i]);
      if (!operand) return step.value = std::nullopt;
      operands[i] = *operand;
    }
    return step.value =
               EvaluateInteger(inst.op, inst.shape->scalar, draft_.TypeOf(inst.words[0]).scalar,
                               {operands.data(), inst.size});
  }

 private:
  struct Step {
    std::array<uint8_t, 3> operands{};  // positions in the slice
    uint32_t trip = 0;                  // in which `value` was computed
    std::optional<uint64_t> value;
    std::optional<uint64_t> next;
  };

  const Draft& draft_;
  const Slice& slice_;
  absl::InlinedVector<Step, 16> steps_;
  uint32_t trip_ = 1;
};

}  // namespace

absl::InlinedVector<ExitTest, 2> FindExitTests(const Draft& draft, const Block& loop) {
  absl::InlinedVector<ExitTest, 2> tests;
  Block& latch = LatchOf(loop);
  if (!latch.reachable) return tests;
  // The blocks that every trip passes are the latch's dominators.
  Block* after = latch.loop;
  for (Block* block = &latch; block != nullptr && block->rank >= loop.rank;
       after = std::exchange(block, block->dominator)) {
    if (block->last->op != Op::OpBranchConditional || block->loop != &loop) continue;
    Block* const yes = draft.BlockOf(block->last->words[1]);
    Block* const no = draft.BlockOf(block->last->words[2]);
    if (yes == no || (yes != after && no != after)) continue;
    if (block != &latch && after->forward_edges() != 1) continue;
    Block* const leave = yes == after ? no : yes;
    const bool is_selection = block->merge != nullptr && block != &loop;
    const bool fits = is_selection ? MayDropMerge(*block) && after->Dominates(*block->merge)
                                   : leave == loop.merge;
    if (fits && (block == &loop || block->parent == &loop)) tests.push_back({block, after, leave});
  }
  return tests;
}

Id InitialValue(const Instruction& phi) {
  const Id latch = LatchOf(*phi.block).label;
  Id value = 0;
  for (uint32_t i = 0; i < phi.size; i += 2) {
    if (phi.words[i + 1] == latch) continue;
    if (value != 0 && value != phi.words[i]) return 0;
    value = phi.words[i];
  }
  return value;
}

std::optional<TripCount> CountTrips(const Draft& draft, const Block& loop, const ExitTest& test,
                                    uint32_t most_trips) {
  const Slice slice =
      FindSlice(draft, test.condition(), [&](const Block& header) { return &header == &loop; });
  if (slice.empty()) return std::nullopt;
  SliceRunner runner(draft, slice);
  for (uint32_t trips = 0; trips <= most_trips; ++trips) {
    runner.StartTrip();
    const std::optional<uint64_t> condition = runner.ValueOf(0);
    if (!condition) break;
    if (test.StaysIf(*condition != 0)) continue;
    const auto size = std::count_if(slice.begin(), slice.end(), [&](const Instruction* inst) {
      return inst->block != nullptr && loop.Holds(*inst->block);
    });
    return TripCount{trips, static_cast<uint32_t>(size)};
  }
  return std::nullopt;
}

bool IsCountedWithin(const Draft& draft, const Block& outer, const Block& loop,
                     const ExitTest& test) {
  bool depends_on_outer = false;
  const Slice slice = FindSlice(draft, test.condition(), [&](const Block& header) {
    depends_on_outer |= &header != &loop;
    return outer.Holds(header) && header.Holds(loop);
  });
  return !slice.empty() && depends_on_outer;
}

}  // namespace foldry::spirv::opt
