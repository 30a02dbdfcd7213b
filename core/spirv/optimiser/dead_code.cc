// Removes the values that nothing needs. For a vector it finds which lanes are needed, and removes
// what only fills the others.
//
//   %v = OpCompositeInsert %x %u 0
//   %w = OpCompositeInsert %y %v 1     =>    %w = OpCompositeInsert %y %u 1
//   loop { ... only lane 1 of %w }
//
// Branches are all taken to be needed. The folder removes the constructs that become empty.

#include <algorithm>

#include "core/spirv/optimiser/op_traits.h"
#include "core/spirv/optimiser/passes.h"

namespace foldry::spirv::opt {
namespace {

using LaneMask = uint16_t;
constexpr LaneMask kAllLanes = 0xFFFF;

constexpr OpSet kMayIgnoreOperands = {Op::OpCompositeInsert, Op::OpVectorShuffle,
                                      Op::OpCompositeConstruct};

// 0 for anything but a vector whose lanes fit in a mask.
uint32_t TrackedLanes(const Type& type) {
  return type.shape == Shape::kVector && type.count <= 16 && type.promotable ? type.count : 0;
}

class DeadCodeRemover {
 public:
  explicit DeadCodeRemover(Draft& draft) : draft_(draft), live_lanes_(draft.id_bound()) {}

  bool Run() {
    for (const Function& function : draft_.functions) {
      // Backwards, so that only what comes round a loop is visited again.
      for (size_t rank = function.layout.size(); rank-- > 0;) VisitBlock(*function.layout[rank]);
      while (!revisits_.empty()) {
        const Instruction& inst = *revisits_.back();
        revisits_.pop_back();
        VisitLate(inst);
      }
      for (; !doubtful_.empty(); doubtful_.pop_back()) Sweep(*doubtful_.back());
      draft_.ApplyReplacements(function);
    }
    return changed_;
  }

 private:
  bool IsRoot(const Instruction& inst) const {
    if (inst.is_debug()) return inst.Has(Instruction::kHiddenUse);
    // The folder knows which loads are volatile.
    return inst.Is(Inst::kEffect) || inst.Has(Instruction::kHiddenUse) ||
           (draft_.input.has_volatile && inst.access != Access::kNone);
  }

  void VisitBlock(const Block& block) {
    for (Instruction* inst = block.last; inst != nullptr; inst = inst->previous) {
      LaneMask& live = live_lanes_[inst->result];
      if (IsRoot(*inst)) live = kAllLanes;
      if (live == 0 || kMayIgnoreOperands.Has(inst->op)) doubtful_.push_back(inst);
      if (live == 0) continue;
      if (inst->op == Op::OpPhi && block.is_loop()) {
        VisitLate(*inst);
      } else if (inst->shape->shape != Shape::kVector && inst->op != Op::OpCompositeExtract) {
        draft_.ForEachId(*inst, [this](Id id) { live_lanes_[id] = kAllLanes; });
      } else {
        ForEachNeed(*inst, [this](Id id, LaneMask lanes) { live_lanes_[id] |= lanes; });
      }
    }
  }

  // The walk may have passed its operands already.
  void VisitLate(const Instruction& inst) {
    ForEachNeed(inst, [this](Id id, LaneMask lanes) {
      if ((lanes & ~live_lanes_[id]) == 0) return;
      live_lanes_[id] |= lanes;
      const Instruction& operand = draft_[id];
      if (operand.block != nullptr && operand.op != Op::OpLabel) revisits_.push_back(&operand);
    });
  }

  // Calls need(word, lanes) for each id operand.
  template <typename Need>
  void ForEachNeed(const Instruction& inst, Need need) const {
    const uint32_t lanes = TrackedLanes(*inst.shape);
    const LaneMask live = live_lanes_[inst.result];
    uint32_t* const words = inst.words;
    const auto lanes_of = [this](Id id) { return TrackedLanes(draft_.TypeOf(id)); };
    const bool is_plain = !inst.Is(Inst::kUnknown) && !inst.Has(Instruction::kOtherDecoration);
    if (inst.op == Op::OpCompositeExtract && is_plain && inst.size == 2 &&
        words[1] < lanes_of(words[0])) {
      return need(words[0], 1 << words[1]);
    }
    if (lanes == 0 || !is_plain) {
      // It needs all of each operand, for all that is known.
    } else if (inst.op == Op::OpCompositeInsert && inst.size == 3 && words[2] < lanes) {
      need(words[0], (live >> words[2] & 1) != 0 ? kAllLanes : 0);
      return need(words[1], live & ~(1 << words[2]) & ((1 << lanes) - 1));
    } else if (inst.op == Op::OpVectorShuffle && inst.size == lanes + 2 &&
               lanes_of(words[0]) != 0 && lanes_of(words[1]) != 0) {
      uint32_t chosen = 0;
      for (uint32_t i = 0; i < lanes; ++i) {
        if ((live >> i & 1) != 0 && words[2 + i] < 32) chosen |= 1U << words[2 + i];
      }
      const uint32_t first_lanes = lanes_of(words[0]);
      need(words[0], chosen & ((1 << first_lanes) - 1));
      return need(words[1], chosen >> first_lanes);
    } else if (inst.op == Op::OpCompositeConstruct) {
      uint32_t rest = live;
      for (uint32_t& word : inst.operands()) {
        const uint32_t width = std::max(lanes_of(word), 1U);
        need(word, rest & ((1 << width) - 1));
        rest >>= width;
      }
      return;
    } else if (inst.op == Op::OpPhi || HasTrait(inst, kLaneWise)) {
      return draft_.ForEachId(
          inst, [&](uint32_t& word) { need(word, lanes_of(word) == lanes ? live : kAllLanes); });
    }
    draft_.ForEachId(inst, [&](uint32_t& word) { need(word, kAllLanes); });
  }

  bool IsDead(Id id) const {
    const Instruction& inst = draft_[id];
    return inst.block != nullptr && live_lanes_[id] == 0 && inst.op != Op::OpLabel &&
           inst.op != Op::OpFunctionParameter;
  }

  // A chain does not count: it dies with the last access through it, or lives on in a longer one.
  bool ReachesMemory(const Instruction& inst) const {
    if (inst.access == Access::kNone || inst.access == Access::kChain) return false;
    bool takes_pointer = false;
    draft_.ForEachId(inst, [&](Id id) { takes_pointer |= draft_.TypeOf(id).refers; });
    return takes_pointer;
  }

  void Sweep(Instruction& inst) {
    if (inst.is_debug() && live_lanes_[inst.result] == 0) return SweepDebug(inst);
    if (live_lanes_[inst.result] == 0) {
      changed_ = true;
      draft_.needs_folding |= ReachesMemory(inst);
      return Draft::Remove(inst);
    }
    bool inserts_nothing = false;
    ForEachNeed(inst, [&](uint32_t& word, LaneMask lanes) {
      if (lanes != 0) return;
      inserts_nothing |= inst.op == Op::OpCompositeInsert && &word == inst.words;
      if (draft_[word].block == nullptr || draft_[word].type == 0) return;
      // A shuffle of one vector names it twice.
      if (inst.op == Op::OpVectorShuffle && inst.words[0] == inst.words[1] && !IsDead(word)) return;
      word = draft_.Undef(draft_[word].type);
      changed_ = true;
    });
    if (!inserts_nothing || inst.Has(Instruction::kPinned)) return;
    draft_.Replace(inst.result, inst.words[1]);
    Draft::Remove(inst);
    changed_ = true;
  }

  // Debug information keeps nothing alive, and must not show a value that has lost lanes.
  void SweepDebug(Instruction& inst) {
    bool is_intact = true;
    draft_.ForEachId(inst, [&](Id id) {
      const Instruction& value = draft_[id];
      if (value.block == nullptr || value.op == Op::OpFunctionParameter) return;
      const auto all = static_cast<LaneMask>((1 << TrackedLanes(*value.shape)) - 1);
      is_intact &=
          live_lanes_[id] != 0 && ((live_lanes_[id] & all) == all || value.op == Op::OpLoad);
    });
    if (is_intact) {
      live_lanes_[inst.result] = kAllLanes;
    } else {
      Draft::Remove(inst);
    }
  }

  Draft& draft_;
  Table<Id, LaneMask> live_lanes_;  // for anything but a vector, any bit makes it live
  PlainVector<const Instruction*> revisits_;
  PlainVector<Instruction*> doubtful_;  // those that may go or change, the last first
  bool changed_ = false;
};

}  // namespace

bool RemoveDeadCode(Draft& draft) { return DeadCodeRemover(draft).Run(); }

}  // namespace foldry::spirv::opt
