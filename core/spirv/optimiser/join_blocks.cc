// Appends a block to its only predecessor, where that branches nowhere else. Unrolling leaves long
// runs of such blocks, and an enclosing loop would copy them all.
//
//   %a: %x = ...; OpBranch %b            %a: %x = ...
//   %b: %y = ...; OpReturn        =>         %y = ...; OpReturn

#include "core/spirv/optimiser/flow.h"
#include "core/spirv/optimiser/passes.h"

namespace foldry::spirv::opt {
namespace {

Block* OnlySuccessorToJoin(const Draft& draft, const Block& block) {
  if (block.last->op != Op::OpBranch || block.merge != nullptr || !block.reachable) return nullptr;
  Block* const next = draft.BlockOf(block.last->words[0]);
  const bool may_join = next->predecessors.size() == 1 && !next->is_exit && !next->is_loop() &&
                        !draft[next->label].Has(Instruction::kHiddenUse);
  return may_join ? next : nullptr;
}

}  // namespace

bool JoinBlocks(Draft& draft, Function& function) {
  bool changed = false;
  for (Block* block : function.layout) {
    if (block->first == nullptr) continue;
    while (Block* next = OnlySuccessorToJoin(draft, *block)) {
      changed = true;
      next->ForEachPhi([&](Instruction& phi) { draft.Forward(phi, phi.words[0]); });
      Draft::Remove(*block->last);
      for (Instruction& inst : *next) Draft::Append(*block, inst);
      next->first = nullptr;
      block->merge = next->merge;
      block->control = next->control;
      // Only phis still name it.
      draft.Replace(next->label, block->label);
    }
  }
  if (!changed) return false;
  AnalyseFlow(draft, function);
  draft.ApplyReplacements(function);
  return true;
}

}  // namespace foldry::spirv::opt
