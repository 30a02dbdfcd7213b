// Removes a loop that has no effect, whose values nothing uses, and that is sure to end. One that
// may run for ever stays.
//
//   for (i = 0; i < n; ++i) {}     =>     (nothing)

#include <algorithm>
#include <vector>

#include "core/spirv/optimiser/flow.h"
#include "core/spirv/optimiser/integers.h"
#include "core/spirv/optimiser/loops.h"
#include "core/spirv/optimiser/passes.h"

namespace foldry::spirv::opt {
namespace {

constexpr uint32_t kMostTripsRun = 1024;

// An odd step takes a counter through every value of its type.
bool VisitsEveryValue(const Draft& draft, const Block& loop, Id id) {
  const auto step_of = [&](const Instruction& inst) -> std::optional<uint64_t> {
    const bool steps = (inst.op == Op::OpIAdd || inst.op == Op::OpISub) && inst.traits == 0;
    return steps ? draft.BitsOf(inst.words[1]) : std::nullopt;
  };
  // The test may be of the counter plus a constant.
  const Instruction& counter = step_of(draft[id]) ? draft[draft[id].words[0]] : draft[id];
  if (counter.op != Op::OpPhi || counter.block != &loop || counter.traits != 0) return false;
  const Instruction& next = draft[InputFrom(counter, LatchOf(loop))];
  return step_of(next).value_or(0) % 2 == 1 && next.words[0] == counter.result;
}

bool Ends(const Draft& draft, const Block& loop, const ExitTest& test) {
  const Instruction& compare = draft[test.condition()];
  if (compare.op >= Op::OpIEqual && compare.op <= Op::OpSLessThanEqual && compare.traits == 0) {
    const scalar::Op op = DescribeIntegerOp(compare.op).scalar;
    const bool holds_if_equal =
        op == scalar::Op::kEq || op == scalar::Op::kULe || op == scalar::Op::kSLe;
    const auto meets = [&](Id counter, Id bound) {
      const Instruction& limit = draft[bound];
      return limit.op != Op::OpUndef && (limit.block == nullptr || !loop.Holds(*limit.block)) &&
             VisitsEveryValue(draft, loop, counter);
    };
    if (!test.StaysIf(holds_if_equal) &&
        (meets(compare.words[0], compare.words[1]) || meets(compare.words[1], compare.words[0]))) {
      return true;
    }
  }
  return CountTrips(draft, loop, test, kMostTripsRun).has_value();
}

class IdleLoopRemover {
 public:
  IdleLoopRemover(Draft& draft, Function& function)
      : draft_(draft), function_(function), is_needed_(function.layout.size()) {}

  bool Run() {
    for (const Block* block : function_.layout) {
      if (block->loop != nullptr && is_needed_[block->loop->rank] == 0 && HasEffect(*block))
        Need(block->loop);
    }
    // Inner loops first, since one that may not end is an effect of those around it.
    std::vector<Block*> idle;
    for (size_t rank = function_.layout.size(); rank-- > 0;) {
      Block& loop = *function_.layout[rank];
      if (!loop.is_loop() || is_needed_[rank] != 0) continue;
      const auto tests = FindExitTests(draft_, loop);
      if (std::any_of(tests.begin(), tests.end(),
                      [&](const ExitTest& test) { return Ends(draft_, loop, test); })) {
        idle.push_back(&loop);
      } else {
        Need(&loop);
      }
    }
    if (idle.empty()) return false;
    FindUsedLoops();
    std::erase_if(idle, [this](const Block* loop) {
      return is_needed_[loop->rank] != 0 || !loop->merge->reachable || loop->joins_only_as_loop() ||
             loop->merge->first->op == Op::OpPhi;
    });
    if (idle.empty()) return false;
    for (Block* loop : idle) {
      const Block& merge = *loop->merge;
      loop->first = loop->last = nullptr;
      loop->DropMerge();
      SetBranch(draft_, *loop, merge);
    }
    AnalyseFlow(draft_, function_);
    draft_.needs_folding = true;
    return true;
  }

 private:
  static const Block* LoopAround(const Block& loop) {
    return loop.parent != nullptr ? loop.parent->loop : nullptr;
  }

  void Need(const Block* loop) {
    for (; loop != nullptr && std::exchange(is_needed_[loop->rank], 1) == 0;
         loop = LoopAround(*loop)) {
    }
  }

  bool HasEffect(const Block& block) const {
    if (block.reachable && (block.last->op < Op::OpBranch || block.last->op > Op::OpSwitch))
      return true;
    for (const Instruction* inst = block.first; inst != block.last; inst = inst->next) {
      if ((inst->Is(Inst::kEffect) && !inst->is_debug()) || inst->Has(Instruction::kHiddenUse) ||
          (draft_.input.has_volatile && inst->access != Access::kNone)) {
        return true;
      }
    }
    return false;
  }

  // A loop is needed if one of its values is used outside it, though a loop around both may not be.
  void FindUsedLoops() {
    for (const Block* block : function_.layout) {
      for (Instruction& inst : *block) {
        ForEachUse(draft_, inst, [&](Id id, const Block& user) {
          const Block* const home = draft_[id].block;
          for (const Block* loop = home != nullptr ? home->loop : nullptr;
               loop != nullptr && !loop->Holds(user); loop = LoopAround(*loop)) {
            is_needed_[loop->rank] = 1;
          }
        });
      }
    }
  }

  Draft& draft_;
  Function& function_;
  PlainVector<Mark> is_needed_;  // by a loop header's rank
};

}  // namespace

bool RemoveIdleLoops(Draft& draft, Function& function) {
  const auto is_loop = [](const Block* block) { return block->is_loop(); };
  return std::any_of(function.layout.begin(), function.layout.end(), is_loop) &&
         IdleLoopRemover(draft, function).Run();
}

}  // namespace foldry::spirv::opt
