// If-conversion: where both arms hold only a few instructions that are harmless to run, they run
// unconditionally and a select chooses the result.
//
//   if (c) { %a = OpIAdd %x %y }          %a = OpIAdd %x %y
//   %r = OpPhi %a %x               =>     %r = OpSelect %c %a %x
//
// An arm may hold only what is listed as speculatable, and loads that cannot fault. So nothing
// convergent, volatile or derivative-taking ever moves.

#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/spirv/optimiser/aliasing.h"
#include "core/spirv/optimiser/flow.h"
#include "core/spirv/optimiser/op_traits.h"
#include "core/spirv/optimiser/passes.h"

namespace foldry::spirv::opt {
namespace {

// How many instructions both arms may hold together, without and with the Flatten hint.
constexpr uint32_t kMostSpeculated = 8;
constexpr uint32_t kMostFlattened = 64;
constexpr uint32_t kMostBlocksInArm = 16;

constexpr uint32_t kSelectsVectorsByScalar = 0x10400;

class IfConverter {
 public:
  IfConverter(Draft& draft, Function& function) : draft_(draft), function_(function) {}

  bool Run() {
    bool changed = false;
    // Inner constructs first, so that an outer one finds straight-line code in its arms.
    for (size_t rank = function_.layout.size(); rank-- > 0;)
      changed |= Convert(*function_.layout[rank]);
    if (changed) AnalyseFlow(draft_, function_);
    return changed;
  }

 private:
  bool Convert(Block& header) {
    if (header.merge == nullptr || header.is_loop() || !header.reachable ||
        header.last->op != Op::OpBranchConditional ||
        header.last->words[1] == header.last->words[2] ||
        HasControl(header, spv::SelectionControlMask::DontFlatten)) {
      return false;
    }
    Block& merge = *header.merge;
    const Id condition = header.last->words[0];
    bool may = merge.predecessors.size() == 2 && !merge.is_loop();
    merge.ForEachPhi([&](const Instruction& phi) { may &= MayBeSelected(phi); });
    moved_.clear();
    limit_ =
        HasControl(header, spv::SelectionControlMask::Flatten) ? kMostFlattened : kMostSpeculated;
    const Block* const yes = may ? FollowArm(header, header.last->words[1]) : nullptr;
    const Block* const no = yes != nullptr ? FollowArm(header, header.last->words[2]) : nullptr;
    if (no == nullptr) return false;

    for (Instruction* inst : moved_) {
      const uint32_t line = inst->line;
      Draft::Remove(*inst);
      Draft::InsertBefore(*header.last, *inst);
      inst->line = line;
    }
    merge.ForEachPhi([&](Instruction& phi) {
      const Id chooser = ConditionFor(phi, condition, header);
      draft_.Rewrite(phi, Op::OpSelect, {chooser, InputFrom(phi, *yes), InputFrom(phi, *no)});
    });
    header.DropMerge();
    SetBranch(draft_, header, merge);
    merge.predecessors = merge.predecessors.first(1);
    return true;
  }

  static bool HasControl(const Block& header, spv::SelectionControlMask bit) {
    return (header.control_mask() & static_cast<uint32_t>(bit)) != 0;
  }

  static bool MayBeSelected(const Instruction& phi) {
    return phi.shape->lanes() != 0 && phi.shape->lanes() <= 4 && phi.shape->promotable &&
           !phi.Has(Instruction::kOtherDecoration);
  }

  // Collects an arm's instructions. Returns its last block, or null if it must stay.
  const Block* FollowArm(const Block& header, Id label) {
    const Block* last = &header;
    for (uint32_t blocks = 0; label != header.merge->label; label = last->last->words[0]) {
      last = draft_.BlockOf(label);
      if (++blocks > kMostBlocksInArm || !header.Holds(*last) || last->predecessors.size() != 1 ||
          last->merge != nullptr || last->last->op != Op::OpBranch ||
          draft_[label].Has(Instruction::kHiddenUse)) {
        return nullptr;
      }
      for (Instruction* inst = last->first; inst != last->last; inst = inst->next) {
        // Debug information would describe the arm as always taken, so it goes with the block.
        if (inst->is_debug() && inst->uses == 0 && inst->traits == 0) continue;
        if (moved_.size() == limit_ || !MayBeSpeculated(*inst)) return nullptr;
        moved_.push_back(inst);
      }
    }
    return last;
  }

  bool MayBeSpeculated(const Instruction& inst) const {
    if (inst.Has(Instruction::kPinned)) return false;
    if (inst.op == Op::OpLoad) return IsPlainAccess(inst) && IsAlwaysReadable(inst.words[0]);
    if (inst.op == Op::OpAccessChain) return IsAlwaysReadable(inst.result);
    // A part of a cooperative matrix may be had only where all invocations ask for one.
    if (inst.op == Op::OpCompositeExtract && !draft_.TypeOf(inst.words[0]).is_composite())
      return false;
    return HasTrait(inst, kSpeculatable) && !inst.shape->refers;
  }

  // A descriptor may be unbound while the code that reads it does not run, so only push constants
  // and scalar or vector inputs qualify, at indices that are known to be in range.
  bool IsAlwaysReadable(Id pointer) const {
    const Location location = Locate(draft_, pointer);
    const spv::StorageClass storage = draft_.TypeOf(pointer).storage;
    if (location.region != Region::kReadOnly) return false;
    const Type* type = &draft_.input.types[draft_.TypeOf(location.variable).element];
    if (storage != spv::StorageClass::PushConstant &&
        (storage != spv::StorageClass::Input || type->lanes() == 0)) {
      return false;
    }
    if (pointer == location.variable) return true;
    const Instruction& chain = draft_[pointer];
    if (chain.words[0] != location.variable) return false;
    for (const Id index : chain.operands().subspan(1)) {
      const std::optional<Part> part =
          draft_.input.types.PartOf(*type, draft_.BitsOf(index).value_or(kAbsent));
      if (!part) return false;
      type = &draft_.input.types[part->type];
    }
    return true;
  }

  // Before SPIR-V 1.4, a select of vectors needs a condition for each lane.
  Id ConditionFor(const Instruction& phi, Id condition, Block& header) {
    const uint32_t lanes = phi.shape->lanes();
    if (lanes == 1 || draft_.input.version() >= kSelectsVectorsByScalar) return condition;
    const absl::InlinedVector<uint32_t, 4> parts(lanes, condition);
    Instruction& splat =
        draft_.Make(Op::OpCompositeConstruct, draft_.VectorType(draft_.BoolType(), lanes), parts);
    Draft::InsertBefore(*header.last, splat);
    return splat.result;
  }

  Draft& draft_;
  Function& function_;
  std::vector<Instruction*> moved_;
  size_t limit_ = 0;
};

}  // namespace

bool ConvertIfs(Draft& draft, Function& function) { return IfConverter(draft, function).Run(); }

}  // namespace foldry::spirv::opt
