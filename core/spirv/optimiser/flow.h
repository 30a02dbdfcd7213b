// The control-flow graph of a draft's function, and small edits to it that several passes need.
#pragma once

#include <span>

#include "core/spirv/optimiser/draft.h"

namespace foldry::spirv::opt {

// Sets the function's layout, and each block's predecessors, construct and dominator. A block that
// no branch or merge instruction leads to is no longer part of the function.
void AnalyseFlow(Draft& draft, Function& function);

// A block that cannot run stays if a merge instruction names it. Its code is exempt from SPIR-V's
// rules of dominance, so this removes all but its terminator. Flow must be analysed.
void EmptyUnreachableBlocks(Draft& draft, const Function& function);

// Ends `from` with a plain branch, in place of its terminator if it has one.
void SetBranch(Draft& draft, Block& from, const Block& to);

// Makes `header` the header of a switch with only a default case. Code in such a construct can
// leave it early by a branch to `merge`, as in `do { ... break; ... } while (false)`.
void SetBreakable(Draft& draft, Block& header, const Block& body, Block& merge);

// The value that arrives in `block` from these predecessors. It adds a phi unless all agree.
Id MergeValues(Draft& draft, Block& block, Id type, std::span<const PhiInput> inputs);

// 0 if the phi has no input from that block.
Id InputFrom(const Instruction& phi, const Block& parent);

// Gives a phi one input from `parent` in place of all those whose block satisfies `is_replaced`.
template <typename Predicate>
void ReplaceInputs(Draft& draft, Instruction& phi, PhiInput input, Predicate is_replaced) {
  std::vector<uint32_t> operands = {input.value, input.parent};
  for (uint32_t i = 0; i < phi.size; i += 2) {
    if (is_replaced(*draft.BlockOf(phi.words[i + 1]))) continue;
    operands.insert(operands.end(), {phi.words[i], phi.words[i + 1]});
  }
  draft.Rewrite(phi, Op::OpPhi, operands);
}

// Calls visit(word, block) for each id operand, with the block in which its value must be
// available. That is the instruction's own, or for a phi the predecessor.
template <typename Visit>
void ForEachUse(const Draft& draft, const Instruction& inst, Visit visit) {
  if (inst.op != Op::OpPhi) {
    return draft.ForEachId(inst, [&](uint32_t& word) {
      if (draft[word].op != Op::OpLabel) visit(word, *inst.block);
    });
  }
  for (uint32_t i = 0; i < inst.size; i += 2)
    visit(inst.words[i], *draft.BlockOf(inst.words[i + 1]));
}

}  // namespace foldry::spirv::opt
