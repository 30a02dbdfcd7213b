// Writes a draft as a module. Passes leave many straight runs of blocks, and each is written as one
// block, which spares the reader and the folder most of their work on control flow.

#include "core/spirv/optimiser/code_writer.h"

namespace foldry::spirv::opt {
namespace {

class Exporter {
 public:
  explicit Exporter(const Draft& draft)
      : draft_(draft),
        out_(draft,
             draft.input.words.size() + 8 * size_t{draft.id_bound() - draft.input.defs.size()}) {}

  Written Run() && {
    for (const Function& function : draft_.functions) WriteFunction(function);
    return std::move(out_).Finish();
  }

 private:
  uint32_t* Write(const Instruction& inst) { return out_.Write(inst, inst.result); }

  void WriteFunction(const Function& function) {
    Write(*function.header);
    for (const Instruction* parameter : function.parameters) Write(*parameter);
    labels_.clear();
    labels_.reserve(function.layout.size() + 1);
    const Block* previous = nullptr;
    for (const Block* block : function.layout) {
      labels_.push_back(previous != nullptr && RunsOn(*previous, *block) ? Id{labels_.back()}
                                                                         : block->label);
      previous = block;
    }
    labels_.push_back(0);
    for (const Block* block : function.layout) WriteBlock(*block);
    out_.EndFunction(function);
  }

  bool RunsOn(const Block& from, const Block& to) const {
    return to.predecessors.size() == 1 && to.predecessors[0] == &from &&
           from.last->op == Op::OpBranch && from.merge == nullptr && !to.is_exit && !to.is_loop() &&
           to.reachable && to.first->op != Op::OpPhi &&
           (draft_[from.label].traits | draft_[to.label].traits) == 0;
  }

  void WriteBlock(const Block& block) {
    if (labels_[block.rank] == block.label) out_.BeginBlock(block.label);
    const Instruction* inst = block.first;
    for (; inst->op == Op::OpPhi; inst = inst->next) {
      uint32_t* const operands = Write(*inst);
      for (uint32_t i = 1; i < inst->size; i += 2)
        operands[i] = labels_[draft_.BlockOf(operands[i])->rank];
    }
    for (; inst != block.last; inst = inst->next) Write(*inst);
    if (labels_[block.rank + 1] == labels_[block.rank]) return;
    if (block.merge != nullptr) {
      out_.WriteMerge(block, block.merge->label,
                      block.is_loop() ? block.continue_target->label : Id{0});
    }
    Write(*inst);
    out_.EndBlock();
  }

  const Draft& draft_;
  CodeWriter out_;
  Table<uint32_t, Id> labels_;  // by rank: that of the block which a block is written as part of
};

}  // namespace

Written WriteDraft(const Draft& draft) { return Exporter(draft).Run(); }

}  // namespace foldry::spirv::opt
