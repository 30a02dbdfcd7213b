// Writes a draft's instructions as words, and then the module around them.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>

#include "absl/functional/function_ref.h"
#include "core/base/multimap.h"
#include "core/spirv/optimiser/draft.h"

namespace foldry::spirv::opt {

class CodeWriter {
 public:
  // A point between two instructions.
  struct Place {
    uint32_t at;
    uint32_t line;
  };

  CodeWriter(const Draft& draft, size_t expected_words);

  // Writes `inst` with this result, which gets the names and decorations of its own. The caller may
  // change the operands until the next call.
  uint32_t* Write(const Instruction& inst, Id result) {
    MoveToLine(inst.line);
    const uint32_t size = inst.size;
    const uint32_t fixed = 1 + (inst.type != 0 ? 1 : 0) + (result != 0 ? 1 : 0);
    code_.MakeRoom(fixed + size + kOperandPadding);
    uint32_t* const head = code_.ExtendInRoom(fixed + size);
    // Where there is no type or no result, a later word takes its place.
    head[fixed / 2] = inst.type;
    head[fixed - 1] = result;
    head[0] = FirstWord(inst.op, fixed + size);
    CopyOperands(inst.words, size, head + fixed);
    ++instruction_count_;
    if (inst.is_annotated) NoteAnnotated(inst, result);
    return head + fixed;
  }

  void BeginBlock(Id label);
  // The merge instruction of `header`, with these labels. A selection has no continue target.
  void WriteMerge(const Block& header, Id merge, Id continue_target);
  void WriteBranch(Id label);
  // After a terminator, which ends its line too.
  void EndBlock() { line_ = 0; }
  // Functions may be written in any order. The module has them in the input's, since some
  // instructions may only name an earlier one.
  void EndFunction(const Function& function);

  Place here() const { return {static_cast<uint32_t>(code_.size()), line_}; }
  // The words that were written last before `end`.
  std::span<uint32_t> Before(Place end, size_t count) { return {&code_[end.at - count], count}; }
  // What `write` writes goes to an earlier place, and all later places move.
  void Insert(Place place, absl::FunctionRef<void()> write);

  // The input's declarations, those that the draft has added, and the code.
  Written Finish() &&;

 private:
  void Write(Op op, std::initializer_list<uint32_t> operands, std::span<const uint32_t> more = {}) {
    const size_t size = 1 + operands.size() + more.size();
    uint32_t* next = code_.Extend(size);
    *next = FirstWord(op, size);
    for (const uint32_t word : operands) *++next = word;
    for (const uint32_t word : more) *++next = word;
    ++instruction_count_;
  }
  void MoveToLine(uint32_t line) {
    if (line != line_) WriteLine(line);
  }
  void WriteLine(uint32_t line);
  void NoteAnnotated(const Instruction& inst, Id result);
  void WriteInputGlobals();

  const Draft& draft_;
  const Module& input_;
  Arena scratch_{0};
  PlainVector<uint32_t> code_;
  Table<uint32_t, Indices> functions_;  // in `code_`, by their places in the draft
  uint32_t function_start_ = 0;
  DenseMultimap<Id> annotated_;  // by the input's id: those that take its names and decorations
  size_t annotated_count_ = 0;
  uint32_t line_ = 0;
  uint32_t instruction_count_ = 0;
};

}  // namespace foldry::spirv::opt
