#include "core/spirv/optimiser/cloner.h"

#include "core/spirv/optimiser/integers.h"

namespace foldry::spirv::opt {

void Cloner::Clone(std::span<Block* const> blocks) {
  for (const Block* block : blocks) Bind(block->label, draft_.MakeBlock().label);
  for (const Block* block : blocks) {
    Block& copy = CopyOf(*block);
    if (block->merge != nullptr) copy.merge = &CopyOf(*block->merge);
    if (block->is_loop()) copy.continue_target = &CopyOf(*block->continue_target);
    copy.control = block->control;
    CloneInstructions(*block, block != blocks.front());
  }
  // A phi's input may come round a loop, and so be copied after the phi.
  for (const Instruction* phi : phis_) {
    for (uint32_t& word : phi->operands()) word = CopyOf(word);
  }
  phis_.clear();
}

void Cloner::CloneInstructions(const Block& block, bool with_phis) {
  Block& target = CopyOf(block);
  for (const Instruction& inst : block) {
    if (inst.op == Op::OpPhi && !with_phis) continue;
    Instruction& copy = draft_.Copy(inst);
    Id constant = 0;
    if (inst.op == Op::OpPhi) {
      phis_.push_back(&copy);
    } else {
      draft_.ForEachId(copy, [this](uint32_t& word) { word = CopyOf(word); });
      constant = FoldInteger(draft_, copy);
    }
    if (constant == 0) Draft::Append(target, copy);
    if (inst.result != 0) Bind(inst.result, constant != 0 ? constant : copy.result);
  }
}

void Cloner::Reset() {
  for (const Id id : bound_) copy_of_[id] = 0;
  bound_.clear();
}

}  // namespace foldry::spirv::opt
