// Writes a draft as a module. Inlining leaves many straight runs of blocks, and each is written as
// one block, which spares the reader and the folder most of their work on control flow.

#include <algorithm>

#include "core/base/multimap.h"
#include "core/spirv/optimiser/draft.h"

namespace foldry::spirv::opt {
namespace {

class Exporter {
 public:
  explicit Exporter(const Draft& draft)
      : draft_(draft), input_(draft.input), is_written_(draft.id_bound()) {
    code_.reserve(input_.words.size() + 8 * size_t{draft.id_bound() - input_.defs.size()});
  }

  PlainVector<uint32_t> Run() {
    // Code comes first, since it decides which names and decorations are left.
    line_ = input_.insts[input_.globals.limit - 1].line;
    for (const Instruction* inst : draft_.added_globals) Write(*inst);
    for (const Function& function : draft_.functions) {
      if (!function.is_dropped) WriteFunction(function);
    }
    for (const InstIndex index : input_.trailer) code_.Append(WordsOf(input_.insts[index]));

    PlainVector<uint32_t> out;
    out.reserve(EndOf(input_.globals.limit - 1) + code_.size() + 64);
    WriteGlobals(out);
    out.Append(code_);
    return out;
  }

 private:
  std::span<const uint32_t> WordsOf(const Inst& inst) const {
    const uint32_t fixed = 1 + (inst.type != 0 ? 1 : 0) + (inst.result != 0 ? 1 : 0);
    return {input_.OperandsOf(inst) - fixed, fixed + inst.size};
  }

  uint32_t EndOf(InstIndex index) const {
    return input_.insts[index].at + input_.insts[index].size;
  }

  void WriteGlobals(PlainVector<uint32_t>& out) const {
    const std::span<const uint32_t> words = input_.words;
    const uint32_t header[] = {words[0], words[1], words[2], draft_.id_bound(), words[4]};
    out.Append(header);
    uint32_t copied = std::size(header);
    for (const InstIndex index : input_.annotating) {
      const Inst& inst = input_.insts[index];
      if (inst.family != Family::kAnnotation) continue;
      const Id target = words[inst.at];
      if (!input_.defs[target].Is(Def::kLocal | Def::kLabel | Def::kFunction)) continue;
      out.Append(words.subspan(copied, inst.at - 1 - copied));
      copied = EndOf(index);
      const auto annotate = [&](Id id) {
        const uint32_t start[] = {words[inst.at - 1], id};
        out.Append(start);
        out.Append(words.subspan(inst.at + 1, inst.size - 1));
      };
      if (is_written_[target] != 0) annotate(target);
      if (has_copies_) copies_.ForEach(target, annotate);
    }
    out.Append(words.subspan(copied, EndOf(input_.globals.limit - 1) - copied));
  }

  void WriteFunction(const Function& function) {
    Write(*function.header);
    for (const Instruction* parameter : function.parameters) Write(*parameter);
    labels_.clear();
    const Block* previous = nullptr;
    for (const Block* block : function.layout) {
      labels_.push_back(previous != nullptr && RunsOn(*previous, *block) ? Id{labels_.back()}
                                                                         : block->label);
      previous = block;
    }
    labels_.push_back(0);
    for (const Block* block : function.layout) WriteBlock(*block);
    code_.push_back(FirstWord(Op::OpFunctionEnd, 1));
  }

  bool RunsOn(const Block& from, const Block& to) const {
    return to.predecessors.size() == 1 && to.predecessors[0] == &from &&
           from.last->op == Op::OpBranch && from.merge == nullptr && !to.is_exit && !to.is_loop() &&
           to.reachable && to.first->op != Op::OpPhi &&
           (draft_[from.label].traits | draft_[to.label].traits) == 0;
  }

  void WriteBlock(const Block& block) {
    if (labels_[block.rank] == block.label) {
      is_written_[block.label] = 1;
      code_.Append({FirstWord(Op::OpLabel, 2), block.label});
    }
    const Instruction* inst = block.first;
    for (; inst->op == Op::OpPhi; inst = inst->next) {
      uint32_t* const operands = Write(*inst);
      for (uint32_t i = 1; i < inst->size; i += 2)
        operands[i] = labels_[draft_.BlockOf(operands[i])->rank];
    }
    for (; inst != block.last; inst = inst->next) Write(*inst);
    if (labels_[block.rank + 1] == labels_[block.rank]) return;
    MoveToLine(inst->line);
    if (block.merge != nullptr) WriteMerge(block);
    Write(*inst);
    line_ = 0;
  }

  void WriteMerge(const Block& block) {
    const uint32_t control_size = std::max<size_t>(block.control.size(), 1);
    if (block.is_loop()) {
      code_.Append({FirstWord(Op::OpLoopMerge, 3 + control_size), block.merge->label,
                    block.continue_target->label});
    } else {
      code_.Append({FirstWord(Op::OpSelectionMerge, 2 + control_size), block.merge->label});
    }
    if (block.control.empty()) code_.push_back(0);
    code_.Append(block.control);
  }

  void MoveToLine(uint32_t line) {
    if (line == line_) return;
    line_ = line;
    if (line == 0) return code_.push_back(FirstWord(Op::OpNoLine, 1));
    code_.Append(std::span(&input_.words[line - 1], 4));
  }

  // Returns its operands, valid until the next call.
  uint32_t* Write(const Instruction& inst) {
    MoveToLine(inst.line);
    const Id result = inst.result;
    const uint32_t fixed = 1 + (inst.type != 0 ? 1 : 0) + (result != 0 ? 1 : 0);
    code_.MakeRoom(fixed + inst.size + kOperandPadding);
    uint32_t* const head = code_.Extend(fixed + inst.size);
    // Where there is no type or no result, a later word takes its place.
    head[fixed / 2] = inst.type;
    head[fixed - 1] = result;
    head[0] = FirstWord(inst.op, fixed + inst.size);
    CopyOperands(inst.words, inst.size, head + fixed);
    is_written_[result] = 1;
    if (const Id origin = draft_.OriginOf(result)) NoteCopy(origin, result);
    return head + fixed;
  }

  [[gnu::noinline]] void NoteCopy(Id origin, Id copy) {
    if (!std::exchange(has_copies_, true)) copies_.Reset(input_.defs.size(), 0, scratch_);
    copies_.Add(origin, copy);
  }

  const Draft& draft_;
  const Module& input_;
  Arena scratch_{0};
  PlainVector<uint32_t> code_;
  Table<uint32_t, Id> labels_;  // by rank: that of the block which a block is written as part of
  Table<Id, Mark> is_written_;
  DenseMultimap<Id> copies_;  // by the id whose names and decorations they take
  bool has_copies_ = false;
  uint32_t line_ = 0;
};

}  // namespace

PlainVector<uint32_t> WriteDraft(const Draft& draft) { return Exporter(draft).Run(); }

}  // namespace foldry::spirv::opt
