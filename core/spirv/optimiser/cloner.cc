#include "core/spirv/optimiser/cloner.h"

#include "core/spirv/optimiser/integers.h"

namespace foldry::spirv::opt {

void Cloner::Clone(std::span<Block* const> blocks, Block& start, RunsOn runs_on) {
  Id label = start.label;
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (i != 0 && !runs_on(*blocks[i - 1], *blocks[i])) label = draft_.MakeBlock().label;
    Bind(blocks[i]->label, label);
  }
  for (size_t i = 0; i < blocks.size(); ++i) {
    const Block& block = *blocks[i];
    Block& copy = CopyOf(block);
    for (const Instruction* inst = block.first; inst != block.last; inst = inst->next) {
      if (i != 0 || inst->op != Op::OpPhi) CloneInstruction(*inst, copy);
    }
    if (i + 1 < blocks.size() && CopyOf(blocks[i + 1]->label) == copy.label) continue;
    CloneInstruction(*block.last, copy);
    if (block.merge == nullptr || (i == 0 && block.is_loop())) continue;
    copy.merge = &CopyOf(*block.merge);
    if (block.is_loop()) copy.continue_target = &CopyOf(*block.continue_target);
    copy.control = block.control;
  }
  // A phi's input may come round a loop, and so be copied after the phi.
  for (const Instruction* phi : phis_) {
    for (uint32_t& word : phi->operands()) word = CopyOf(word);
  }
  phis_.clear();
}

void Cloner::CloneInstruction(const Instruction& inst, Block& target) {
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

void Cloner::Reset() {
  for (const Id id : bound_) copy_of_[id] = 0;
  bound_.clear();
}

}  // namespace foldry::spirv::opt
