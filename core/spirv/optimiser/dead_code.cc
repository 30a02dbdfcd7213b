// Removes the values that nothing needs, and counts the uses of the others. For a vector it finds
// which lanes are needed, and removes what only fills the others.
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

// 0 for anything but a vector whose lanes fit in a mask.
uint32_t TrackedLanes(const Type& type) {
  return type.shape == Shape::kVector && type.count <= 16 && type.promotable ? type.count : 0;
}

class DeadCodeRemover {
 public:
  DeadCodeRemover(Draft& draft, const Function& function) : draft_(draft), function_(function) {}

  bool Run() {
    for (Instruction* parameter : function_.parameters) parameter->uses = 0;
    for (const Block* block : function_.layout) {
      for (Instruction& inst : *block) {
        inst.uses = 0;
        inst.live_lanes = IsRoot(inst) ? kAllLanes : 0;
      }
    }
    // Backwards, so that only what comes round a loop is visited again.
    for (size_t rank = function_.layout.size(); rank-- > 0;) {
      for (Instruction* inst = function_.layout[rank]->last; inst != nullptr;
           inst = inst->previous) {
        if (inst->live_lanes != 0) Visit(*inst, inst->op == Op::OpPhi && inst->block->is_loop());
      }
    }
    while (!revisits_.empty()) {
      Instruction& inst = *revisits_.back();
      revisits_.pop_back();
      Visit(inst, true);
    }
    for (const Block* block : function_.layout) {
      for (Instruction& inst : *block) Sweep(inst);
    }
    draft_.ApplyReplacements(function_);
    return changed_;
  }

 private:
  bool IsRoot(const Instruction& inst) const {
    if (inst.is_debug()) return inst.Has(Instruction::kHiddenUse);
    // The folder knows which loads are volatile.
    return inst.Is(Inst::kEffect) || inst.Has(Instruction::kHiddenUse) ||
           (draft_.input.has_volatile && inst.access != Access::kNone);
  }

  // With `is_late`, the sweep may have passed the operands already.
  void Visit(const Instruction& inst, bool is_late) {
    ForEachNeed(inst, [&](Id id, LaneMask lanes) {
      Instruction& operand = draft_[id];
      if (operand.block == nullptr || lanes == 0) return;
      if (TrackedLanes(*operand.shape) == 0) lanes = kAllLanes;
      if ((operand.live_lanes | lanes) == operand.live_lanes) return;
      operand.live_lanes |= lanes;
      if (is_late && operand.op != Op::OpLabel) revisits_.push_back(&operand);
    });
  }

  // Calls need(word, lanes) for each id operand.
  template <typename Need>
  void ForEachNeed(const Instruction& inst, Need need) const {
    const uint32_t lanes = TrackedLanes(*inst.shape);
    const LaneMask live = inst.live_lanes;
    uint32_t* const words = inst.words;
    const auto lanes_of = [this](Id id) { return TrackedLanes(draft_.TypeOf(id)); };
    if (inst.Is(Inst::kUnknown) || inst.Has(Instruction::kOtherDecoration)) {
      // Nothing is known of what it does with its operands.
    } else if (inst.op == Op::OpCompositeExtract && inst.size == 2 &&
               words[1] < lanes_of(words[0])) {
      return need(words[0], 1 << words[1]);
    } else if (lanes != 0 && inst.op == Op::OpCompositeInsert && inst.size == 3 &&
               words[2] < lanes) {
      need(words[0], (live >> words[2] & 1) != 0 ? kAllLanes : 0);
      return need(words[1], live & ~(1 << words[2]) & ((1 << lanes) - 1));
    } else if (lanes != 0 && inst.op == Op::OpVectorShuffle && inst.size == lanes + 2 &&
               lanes_of(words[0]) != 0 && lanes_of(words[1]) != 0) {
      uint32_t chosen = 0;
      for (uint32_t i = 0; i < lanes; ++i) {
        if ((live >> i & 1) != 0 && words[2 + i] < 32) chosen |= 1U << words[2 + i];
      }
      const uint32_t first_lanes = lanes_of(words[0]);
      need(words[0], chosen & ((1 << first_lanes) - 1));
      return need(words[1], chosen >> first_lanes);
    } else if (lanes != 0 && inst.op == Op::OpCompositeConstruct) {
      uint32_t rest = live;
      for (uint32_t& word : inst.operands()) {
        const uint32_t width = std::max(lanes_of(word), 1U);
        need(word, rest & ((1 << width) - 1));
        rest >>= width;
      }
      return;
    } else if (lanes != 0 && (inst.op == Op::OpPhi || HasTrait(inst, kLaneWise))) {
      return draft_.ForEachId(
          inst, [&](uint32_t& word) { need(word, lanes_of(word) == lanes ? live : kAllLanes); });
    }
    draft_.ForEachId(inst, [&](uint32_t& word) { need(word, kAllLanes); });
  }

  bool IsDead(Id id) const {
    const Instruction& inst = draft_[id];
    return inst.block != nullptr && inst.live_lanes == 0 && inst.op != Op::OpLabel &&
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
    if (inst.is_debug() && inst.live_lanes == 0) return SweepDebug(inst);
    if (inst.live_lanes == 0) {
      changed_ = true;
      draft_.needs_folding |= ReachesMemory(inst);
      return Draft::Remove(inst);
    }
    bool inserts_nothing = false;
    ForEachNeed(inst, [&](uint32_t& word, LaneMask lanes) {
      if (lanes != 0) return draft_[word].AddUses(1);
      inserts_nothing |= inst.op == Op::OpCompositeInsert && &word == inst.words;
      if (draft_[word].block == nullptr || draft_[word].type == 0) return;
      // A shuffle of one vector names it twice.
      if (inst.op == Op::OpVectorShuffle && inst.words[0] == inst.words[1] && !IsDead(word)) return;
      word = draft_.Undef(draft_[word].type);
      changed_ = true;
    });
    if (!inserts_nothing || inst.Has(Instruction::kPinned)) return;
    draft_.Forward(inst, inst.words[1]);
    changed_ = true;
  }

  // Debug information keeps nothing alive, and must not show a value that has lost lanes.
  void SweepDebug(Instruction& inst) {
    bool is_intact = true;
    draft_.ForEachId(inst, [&](Id id) {
      Instruction& value = draft_[id];
      if (value.block == nullptr || value.op == Op::OpFunctionParameter) return;
      if (value.is_debug()) value.AddUses(1);
      const auto all = static_cast<LaneMask>((1 << TrackedLanes(*value.shape)) - 1);
      is_intact &=
          value.live_lanes != 0 && ((value.live_lanes & all) == all || value.op == Op::OpLoad);
    });
    if (is_intact) {
      inst.live_lanes = kAllLanes;
    } else {
      Draft::Remove(inst);
    }
  }

  Draft& draft_;
  const Function& function_;
  PlainVector<Instruction*> revisits_;
  bool changed_ = false;
};

}  // namespace

bool RemoveDeadCode(Draft& draft, Function& function) {
  return DeadCodeRemover(draft, function).Run();
}

}  // namespace foldry::spirv::opt
