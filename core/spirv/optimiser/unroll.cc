// Replaces a counted loop by one copy of its body for each trip. The counter is a constant in each
// copy, so the folder can then promote the arrays that it indexes.
//
//   for (i = 0; i < 2; ++i) {          switch (0) { default:
//     if (a[i]) break;           =>      if (a[0]) break; f(0);
//     f(i);                              if (a[1]) break; f(1);
//   }                                  }
//
// The switch is there only for a loop with a `break`, and a `continue` likewise gets one around
// each trip. A break cannot leave two switches, so where it would have to, the outer construct is a
// loop that never repeats.
//
// Inner loops go first. A loop that holds one which stays is kept too, since each copy would repeat
// that loop. The exception is an inner loop whose count comes from the outer one's counter.

#include <algorithm>
#include <optional>
#include <vector>

#include "core/spirv/optimiser/aliasing.h"
#include "core/spirv/optimiser/cloner.h"
#include "core/spirv/optimiser/flow.h"
#include "core/spirv/optimiser/loops.h"
#include "core/spirv/optimiser/passes.h"

namespace foldry::spirv::opt {
namespace {

constexpr uint32_t kMostTrips = 1024;
// The copies of a loop with a break or a continue keep their branches, so they gain less. They may
// have this many instructions together, or more if that lets an array become values.
constexpr int64_t kMostWithJumps = 512;
// Each sweep over a function unrolls one level of its nests.
constexpr int kMostLevels = 16;
// A loop that is not marked can shrink only if it has few trips.
constexpr uint32_t kMostUnmarkedTrips = 16;

bool HasControl(const Block& loop, spv::LoopControlMask bit) {
  return (loop.control_mask() & static_cast<uint32_t>(bit)) != 0;
}

// Where a block of the loop lies, seen from its exit test.
enum class Side : uint8_t { kBefore, kStay, kLeave };

struct Plan {
  Block* loop = nullptr;
  ExitTest test{};
  uint32_t trips = 0;
  std::vector<Block*> full_trip;  // the blocks of a trip in which the test stays
  std::vector<Block*> last_trip;  // and of the one in which it leaves
  std::vector<Block*> exits;      // those that branch to the merge block
  std::vector<Id> results;        // the loop's values that are used after it
  bool has_break = false;
  bool has_continue = false;
  bool breaks_from_switch = false;
  bool is_refused = false;
};

class Planner {
 public:
  Planner(Draft& draft, Function& function, Goal goal, GrowthBudget& budget)
      : draft_(draft), function_(function), goal_(goal), budget_(budget) {}

  // No two of the loops overlap.
  std::vector<Plan> Run() && {
    // Backwards, so inner loops come first. `inner` has the loops that follow this block.
    std::vector<const Block*> inner;
    for (size_t rank = function_.layout.size(); rank-- > 0;) {
      Block& loop = *function_.layout[rank];
      if (!loop.is_loop()) continue;
      const bool holds_plan = !plans_.empty() && loop.Holds(*plans_.back().loop);
      if (!holds_plan && loop.reachable && !HasControl(loop, spv::LoopControlMask::DontUnroll)) {
        Consider(loop, inner);
      }
      inner.push_back(&loop);
    }
    if (!plans_.empty()) FindResults();
    std::erase_if(plans_, [](const Plan& plan) { return plan.is_refused; });
    return std::move(plans_);
  }

 private:
  bool IsWanted(const Block& loop) const {
    return goal_ == Goal::kSpeed && HasControl(loop, spv::LoopControlMask::Unroll);
  }

  void Consider(Block& loop, const std::vector<const Block*>& later) {
    if (loop.joins_only_as_loop()) return;
    Plan plan{.loop = &loop};
    std::optional<TripCount> count;
    for (const ExitTest& test : FindExitTests(draft_, loop)) {
      const uint32_t most = count ? count->trips : IsWanted(loop) ? kMostTrips : kMostUnmarkedTrips;
      if (const std::optional<TripCount> found = CountTrips(draft_, loop, test, most)) {
        count = found;
        plan.test = test;
      }
    }
    if (!count) return;
    plan.trips = count->trips;
    for (size_t i = later.size(); i-- > 0 && loop.Holds(*later[i]);) {
      if (CopiesOf(plan, *later[i]) > 1 && !WillBeUnrolled(loop, *later[i])) return;
    }
    if (!SortBlocks(plan) || !FindJumps(plan)) return;
    const int64_t full = SizeOf(plan.full_trip);
    const int64_t last = SizeOf(plan.last_trip);
    if (full < 0 || last < 0 || (!IsWanted(loop) && !Shrinks(plan, *count))) return;
    const int64_t size = plan.trips * full + last;
    if ((plan.has_break || plan.has_continue) && size > kMostWithJumps && !IndexesOwnArray(loop))
      return;
    const int64_t exits = int64_t{plan.trips + 1} * static_cast<int64_t>(plan.exits.size());
    if (exits > kMostPhiInputs || !budget_.Spend(draft_, size)) return;
    plans_.push_back(std::move(plan));
  }

  static Side SideOf(const Plan& plan, const Block& block) {
    if (plan.test.stay != plan.loop && plan.test.stay->Dominates(block)) return Side::kStay;
    return plan.test.leave->Dominates(block) ? Side::kLeave : Side::kBefore;
  }

  static uint32_t CopiesOf(const Plan& plan, const Block& block) {
    const Side side = SideOf(plan, block);
    return (side != Side::kLeave ? plan.trips : 0) + (side != Side::kStay ? 1 : 0);
  }

  bool IndexesOwnArray(const Block& loop) const {
    for (const Block* block : function_.BlocksOf(loop)) {
      for (const Instruction& inst : *block) {
        if (inst.access != Access::kChain || Locate(draft_, inst.result).region != Region::kOwn)
          continue;
        for (const Id index : inst.operands().subspan(1)) {
          if (draft_[index].block != nullptr && loop.Holds(*draft_[index].block)) return true;
        }
      }
    }
    return false;
  }

  bool WillBeUnrolled(const Block& outer, const Block& loop) const {
    const auto tests = FindExitTests(draft_, loop);
    return IsWanted(loop) && std::any_of(tests.begin(), tests.end(), [&](const ExitTest& test) {
             return IsCountedWithin(draft_, outer, loop, test);
           });
  }

  // Sorts the loop's blocks by the side of the test on which they lie.
  bool SortBlocks(Plan& plan) const {
    const ExitTest& test = plan.test;
    for (Block* block : function_.BlocksOf(*plan.loop)) {
      const Side side = SideOf(plan, *block);
      if (side != Side::kLeave) plan.full_trip.push_back(block);
      if (side != Side::kStay) plan.last_trip.push_back(block);
      // Two constructs may take the loop's place.
      if (block->depth + 2 >= kNestingLimit) return false;
      if (block == plan.loop) continue;
      if (!block->reachable && block->last->op != Op::OpUnreachable) return false;
      // A block that both sides reach would keep a phi input from a block that is not copied.
      for (const Block* from : block->predecessors) {
        if (SideOf(plan, *from) != side && from != test.block) return false;
      }
      // Likewise a merge block must be copied with its header.
      if (block->merge != nullptr && block != test.block && SideOf(plan, *block->merge) != side)
        return false;
    }
    return true;
  }

  // Finds the branches that need a construct to leave. Returns false if one cannot have any.
  bool FindJumps(Plan& plan) const {
    const Block& loop = *plan.loop;
    const Block& test = *plan.test.block;
    const auto is_in_switch = [&](const Block& block) {
      for (const Block* header = &block; header != &loop; header = header->parent) {
        if (header->is_switch()) return true;
      }
      return false;
    };
    // It is straight-line code at the loop's own level, once the test has become a plain branch.
    const auto is_plain = [&](const Block& from, const Block& to) {
      const bool is_outermost = &from == &loop || from.parent == &loop || from.parent == &test;
      if (&from == &test) return &to == plan.test.stay || &to == plan.test.leave;
      return is_outermost && from.last->op == Op::OpBranch;
    };
    for (Block* from : loop.merge->predecessors) {
      if (from->rank >= loop.merge->rank) continue;
      plan.exits.push_back(from);
      plan.has_break |= plan.exits.size() > 1 || !is_plain(*from, *loop.merge);
      plan.breaks_from_switch |= is_in_switch(*from);
    }
    const Block& next_trip = *loop.continue_target;
    for (const Block* from : next_trip.predecessors) {
      if (&next_trip == &loop || from->rank >= next_trip.rank) continue;
      if (is_in_switch(*from)) return false;
      plan.has_continue |= from != next_trip.predecessors[0] || !is_plain(*from, next_trip);
    }
    // Without the loop's merge instruction, its header cannot choose between two parts of the body.
    if (&test == &loop || loop.last->op == Op::OpBranch) return !plan.exits.empty();
    return !plan.exits.empty() &&
           std::any_of(loop.last->words + 1, loop.last->words + 3, [&](Id label) {
             return label == loop.merge->label || (label == next_trip.label && &next_trip != &loop);
           });
  }

  // -1 if the blocks cannot be copied.
  static int64_t SizeOf(const std::vector<Block*>& blocks) {
    int64_t size = 0;
    for (const Block* block : blocks) {
      size += block->merge != nullptr ? 2 : 1;
      for (const Instruction& inst : *block) {
        if (!MayBeCloned(inst) || inst.Has(Instruction::kHiddenUse)) return -1;
        size += inst.is_debug() ? 0 : 1;
      }
    }
    return size;
  }

  // What is left of these blocks in one copy, once straight runs of blocks are joined.
  static int64_t SizeOfCopy(const Plan& plan, const std::vector<Block*>& blocks) {
    int64_t size = SizeOf(blocks) - 1;
    for (const Block* block : blocks) {
      const bool is_outermost = block == plan.loop || block->parent == plan.loop;
      if (is_outermost && (block->last->op == Op::OpBranch || block == plan.test.block)) size -= 2;
    }
    plan.loop->ForEachPhi([&](const Instruction&) { --size; });
    return size;
  }

  bool Shrinks(const Plan& plan, TripCount count) const {
    if (plan.has_break || plan.has_continue) return false;
    const std::span<Block* const> blocks = function_.BlocksOf(*plan.loop);
    // Of what counts the trips, at least one instruction is a phi, which SizeOfCopy has taken off.
    int64_t phis = 0;
    plan.loop->ForEachPhi([&](const Instruction&) { ++phis; });
    const int64_t folded = std::max<int64_t>(count.counting_size - phis, 0);
    return plan.trips * (SizeOfCopy(plan, plan.full_trip) - folded) +
               SizeOfCopy(plan, plan.last_trip) <
           SizeOf({blocks.begin(), blocks.end()});
  }

  void FindResults() {
    std::vector<Plan*> plan_of(function_.layout.size());
    for (Plan& plan : plans_) {
      std::fill(&plan_of[plan.loop->rank], &plan_of[plan.loop->merge->rank], &plan);
    }
    for (const Block* block : function_.layout) {
      for (const Instruction& inst : *block) {
        ForEachUse(draft_, inst, [&](Id id, const Block& user) {
          const Instruction& definition = draft_[id];
          Plan* const plan =
              definition.block != nullptr ? plan_of[definition.block->rank] : nullptr;
          if (plan == nullptr || plan == plan_of[user.rank]) return;
          plan->results.push_back(id);
          plan->is_refused |= plan->has_break && (!MayBeMerged(*definition.shape) ||
                                                  definition.Has(Instruction::kNonUniform));
        });
      }
    }
    for (Plan& plan : plans_) {
      std::sort(plan.results.begin(), plan.results.end());
      plan.results.erase(std::unique(plan.results.begin(), plan.results.end()), plan.results.end());
      // The phis for them count as growth too.
      const size_t inputs = plan.results.size() * plan.exits.size() * (plan.trips + 1);
      plan.is_refused |= plan.has_break && !budget_.Spend(draft_, static_cast<int64_t>(inputs / 4));
    }
  }

  // An instruction has room for fewer than 65,536 words.
  static constexpr int64_t kMostPhiInputs = 30'000;

  Draft& draft_;
  const Function& function_;
  const Goal goal_;
  GrowthBudget& budget_;
  std::vector<Plan> plans_;
};

class Unroller {
 public:
  Unroller(Draft& draft, Cloner& cloner, const Plan& plan)
      : draft_(draft), cloner_(cloner), plan_(plan), loop_(*plan.loop), latch_(LatchOf(loop_)) {}

  // The header stays as the way in, and a new block in front of the merge block is the way out.
  void Run() {
    Block& merge = *loop_.merge;
    loop_.ForEachPhi([this](Instruction& phi) { carried_.push_back({&phi, 0}); });
    merge.ForEachPhi([this](Instruction& phi) { leaving_.push_back({&phi, {}}); });
    for (const Id id : plan_.results) leaving_.push_back({&draft_[id], {}});
    for (Carried& carried : carried_) carried.value = ValueOnEntry(*carried.phi);
    cloner_.Reset();
    cloner_.Bind(merge.label, exit_.label);

    Block& first = draft_.MakeBlock();
    CopyTrips(first);
    EnterAt(first);
    SetBranch(draft_, exit_, merge);
    for (const auto& [inst, inputs] : leaving_) {
      const Id value = MergeValues(draft_, exit_, inst->type, inputs);
      if (inst->block != &merge) {
        draft_.Replace(inst->result, value);
        continue;
      }
      ReplaceInputs(draft_, *inst, {value, exit_.label},
                    [&](const Block& from) { return from.rank < merge.rank; });
    }
  }

 private:
  struct Carried {
    Instruction* phi;
    Id value;
  };
  // A phi of the merge block, or a value that is used after the loop.
  struct Leaving {
    Instruction* inst;
    std::vector<PhiInput> inputs;
  };

  Id ValueOnEntry(const Instruction& phi) {
    std::vector<PhiInput> inputs;
    for (uint32_t i = 0; i < phi.size; i += 2) {
      if (phi.words[i + 1] != latch_.label)
        inputs.push_back({draft_.Resolve(phi.words[i]), phi.words[i + 1]});
    }
    return MergeValues(draft_, entry_phis_, phi.type, inputs);
  }

  void CopyTrips(Block& first) {
    Block* start = &first;
    for (uint32_t trip = 0; trip < plan_.trips; ++trip) {
      CopyTrip(*start, /*is_last=*/false);
      // All at once, since one phi's next value may be another's present one.
      for (Carried& carried : carried_)
        carried.value = cloner_.CopyOf(InputFrom(*carried.phi, latch_));
      start = &cloner_.CopyOf(latch_);
      if (start->last->op == Op::OpBranch) {
        Draft::Remove(*start->last);
        continue;
      }
      const Block& latch = *std::exchange(start, &draft_.MakeBlock());
      draft_.ForEachTarget(latch, [&](uint32_t& label) {
        if (label != exit_.label) label = start->label;
      });
    }
    CopyTrip(*start, /*is_last=*/true);
  }

  // `start` has no terminator yet.
  void CopyTrip(Block& start, bool is_last) {
    for (const auto& [phi, value] : carried_) {
      cloner_.Bind(phi->result, value);
      if (!phi->Has(Instruction::kNonUniform)) continue;
      Instruction& copy = draft_.Copy(*phi);
      draft_.Rewrite(copy, Op::OpCopyObject, {value});
      Draft::Append(start, copy);
      cloner_.Bind(phi->result, copy.result);
    }
    const std::vector<Block*>& blocks = is_last ? plan_.last_trip : plan_.full_trip;
    const auto is_copied = [&](const Block& block) {
      return std::binary_search(blocks.begin(), blocks.end(), &block,
                                [](const Block* a, const Block* b) { return a->rank < b->rank; });
    };
    const Block& test = *plan_.test.block;
    const Block& taken = is_last ? *plan_.test.leave : *plan_.test.stay;
    const bool is_wrapped = plan_.has_continue && is_copied(*loop_.continue_target);
    Block& header = is_wrapped ? draft_.MakeBlock() : start;
    bool test_runs_on = false;
    cloner_.Clone(blocks, header, [&](const Block& from, const Block& to) {
      if (&from != &test) return EndsInBranchTo(from, to) && MayBeAppended(to);
      return test_runs_on = &to == &taken && MayBeAppended(to);
    });
    if (!test_runs_on) {
      cloner_.CopyOf(test).DropMerge();
      SetBranch(draft_, cloner_.CopyOf(test), cloner_.CopyOf(taken));
    }
    if (is_wrapped) SetBreakable(draft_, start, header, cloner_.CopyOf(*loop_.continue_target));
    for (const Block* exit : plan_.exits) {
      if (is_copied(*exit) && (is_last || exit != &test)) NoteExit(*exit);
    }
  }

  bool EndsInBranchTo(const Block& from, const Block& to) const {
    return from.last->op == Op::OpBranch && from.last->words[0] == to.label &&
           (from.merge == nullptr || &from == &loop_);
  }

  // Whether the block's copy needs no label of its own.
  bool MayBeAppended(const Block& block) const {
    const bool is_named = &block == loop_.continue_target
                              ? plan_.has_continue
                              : block.is_exit && &block != plan_.test.block->merge;
    return !is_named && block.predecessors.size() == 1 && block.first->op != Op::OpPhi;
  }

  void NoteExit(const Block& exit) {
    for (auto& [inst, inputs] : leaving_) {
      const Id value = inst->block == loop_.merge ? InputFrom(*inst, exit) : inst->result;
      inputs.push_back({cloner_.CopyOf(value), cloner_.CopyOf(exit).label});
    }
  }

  void EnterAt(const Block& first) {
    loop_.first = loop_.last = nullptr;
    for (Instruction& phi : entry_phis_) Draft::Append(loop_, phi);
    loop_.DropMerge();
    if (!plan_.has_break) return SetBranch(draft_, loop_, first);
    if (!plan_.has_continue && !plan_.breaks_from_switch)
      return SetBreakable(draft_, loop_, first, exit_);
    // The loop that never repeats has a header of its own, so that no phi needs its back edge.
    Block& header = draft_.MakeBlock();
    header.merge = &exit_;
    header.continue_target = &draft_.MakeBlock();
    SetBranch(draft_, loop_, header);
    SetBranch(draft_, header, first);
    SetBranch(draft_, *header.continue_target, header);
  }

  Draft& draft_;
  Cloner& cloner_;
  const Plan& plan_;
  Block& loop_;
  const Block& latch_;
  Block& exit_ = draft_.MakeBlock();
  Block entry_phis_;  // holds them until the header has been copied
  std::vector<Carried> carried_;
  std::vector<Leaving> leaving_;
};

}  // namespace

bool UnrollLoops(Draft& draft, Goal goal, GrowthBudget& budget) {
  Cloner cloner(draft);
  bool changed = false;
  for (Function& function : draft.functions) {
    for (int level = 0; level < kMostLevels; ++level) {
      const std::vector<Plan> plans = Planner(draft, function, goal, budget).Run();
      if (plans.empty()) break;
      changed = draft.needs_folding = true;
      const uint32_t ids_before = draft.id_bound();
      // In layout order, so that a loop is copied with the results of those before it.
      for (auto plan = plans.rbegin(); plan != plans.rend(); ++plan)
        Unroller(draft, cloner, *plan).Run();
      function.rough_size += draft.id_bound() - ids_before;
      AnalyseFlow(draft, function);
      draft.ApplyReplacements(function);
      EmptyUnreachableBlocks(draft, function);
    }
  }
  return changed;
}

}  // namespace foldry::spirv::opt
