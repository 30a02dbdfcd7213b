// Removes blocks and constructs that only pass control on. Invocations part and meet where they
// did before.
//
//   switch (0) { default:                  if (c) { f(); }
//     if (c) { f(); break; }         =>    else { g(); }
//     g(); }
//
//   OpBranchConditional %c %a %b           OpBranchConditional %c %merge %b
//   %a: OpBranch %merge              =>
//
//   %body: f(); OpBranch %continue         %body, now the continue target: f(); ++i
//   %continue: ++i                   =>

#include "core/spirv/optimiser/flow.h"
#include "core/spirv/optimiser/passes.h"

namespace foldry::spirv::opt {
namespace {

// Whether `from` leaves the construct of `header` by a plain branch at its outermost level.
bool LeavesPlainly(const Block& from, const Block& header) {
  return from.reachable && from.parent == &header && from.merge == nullptr &&
         from.last->op == Op::OpBranch;
}

bool TurnBreakIntoElse(Draft& draft, Block& wrapper) {
  if (!wrapper.is_switch() || wrapper.last->size != 2 || wrapper.merge->predecessors.size() != 2)
    return false;
  Block& exit = *wrapper.merge;
  Block& breaking = *exit.predecessors[0];
  Block* const choice = breaking.merge != nullptr ? &breaking : breaking.parent;
  if (!LeavesPlainly(*exit.predecessors[1], wrapper) || choice == nullptr ||
      choice->parent != &wrapper || choice->is_loop() ||
      choice->last->op != Op::OpBranchConditional ||
      (choice != &breaking && !LeavesPlainly(breaking, *choice))) {
    return false;
  }
  // The rest of the switch must follow from the other arm alone.
  const Block& rest = *choice->merge;
  if (rest.forward_edges() != 1 ||
      (rest.predecessors[0] != choice && !LeavesPlainly(*rest.predecessors[0], *choice)))
    return false;
  choice->merge = &exit;
  wrapper.DropMerge();
  SetBranch(draft, wrapper, *draft.BlockOf(wrapper.last->words[1]));
  return true;
}

bool SkipEmptyArm(Draft& draft, Block& header) {
  if (header.merge == nullptr || header.is_loop() || header.last->op != Op::OpBranchConditional)
    return false;
  uint32_t* const targets = header.last->words + 1;
  for (int side = 0; side < 2; ++side) {
    const Block& arm = *draft.BlockOf(targets[side]);
    if (arm.first != arm.last || !LeavesPlainly(arm, header) || arm.predecessors.size() != 1 ||
        targets[0] == targets[1] || draft[arm.label].Has(Instruction::kHiddenUse)) {
      continue;
    }
    const Block& target = *draft.BlockOf(arm.last->words[0]);
    // One target stays in the construct, and a phi can tell two edges apart only by their blocks.
    const Id other = targets[1 - side];
    const bool other_stays = header.Holds(*draft.BlockOf(other)) || other == header.merge->label;
    if (!target.is_exit || target.label == other || !other_stays) continue;
    targets[side] = target.label;
    // Only phis still name it.
    draft.Replace(arm.label, header.label);
    return true;
  }
  return false;
}

// A callee might end the invocation, which a continue construct must not do.
bool MayStandInContinue(const Block& block) {
  for (const Instruction& inst : block) {
    if (inst.op == Op::OpFunctionCall || inst.Is(Inst::kUnknown)) return false;
  }
  return true;
}

bool WidenContinue(Block& loop) {
  if (!loop.is_loop() || loop.continue_target == &loop ||
      loop.continue_target->predecessors.size() != 1)
    return false;
  Block& body = *loop.continue_target->predecessors[0];
  if (!LeavesPlainly(body, loop) || body.is_exit || body.predecessors.size() != 1 ||
      !MayStandInContinue(body))
    return false;
  // The folder then joins the two blocks.
  loop.continue_target = &body;
  return true;
}

}  // namespace

bool TidyBranches(Draft& draft, Function& function) {
  bool changed = false;
  // Each step reads the analysis near one header, and changes nothing that it reads near another.
  const auto apply = [&](auto step) {
    bool applied = false;
    for (Block* block : function.layout) applied |= block->reachable && step(*block);
    if (!applied) return;
    changed = true;
    AnalyseFlow(draft, function);
    draft.ApplyReplacementsToPhis(function);
  };
  apply([&](Block& block) { return TurnBreakIntoElse(draft, block); });
  apply([&](Block& block) { return SkipEmptyArm(draft, block) || WidenContinue(block); });
  return changed;
}

}  // namespace foldry::spirv::opt
