#include "core/spirv/optimiser/code_writer.h"

#include <algorithm>
#include <utility>

namespace foldry::spirv::opt {
namespace {

// Most names and decorations are no longer.
constexpr size_t kWordsPerAnnotation = 6;

uint32_t StartOf(const Inst& inst) {
  return inst.at - 1 - (inst.type != 0 ? 1 : 0) - (inst.result != 0 ? 1 : 0);
}

uint32_t EndOf(const Inst& inst) { return inst.at + inst.size; }

}  // namespace

CodeWriter::CodeWriter(const Draft& draft, size_t expected_words)
    : draft_(draft), input_(draft.input), functions_(draft.functions.size()) {
  code_.reserve(expected_words);
}

void CodeWriter::BeginBlock(Id label) {
  Write(Op::OpLabel, {label});
  if (draft_[label].is_annotated) NoteAnnotated(draft_[label], label);
}

void CodeWriter::WriteMerge(const Block& header, Id merge, Id continue_target) {
  MoveToLine(header.last->line);
  static constexpr uint32_t kNoControl[] = {0};
  const std::span<const uint32_t> control = header.control.empty() ? kNoControl : header.control;
  if (header.is_loop()) return Write(Op::OpLoopMerge, {merge, continue_target}, control);
  Write(Op::OpSelectionMerge, {merge}, control);
}

void CodeWriter::WriteBranch(Id label) {
  Write(Op::OpBranch, {label});
  EndBlock();
}

void CodeWriter::EndFunction(const Function& function) {
  Write(Op::OpFunctionEnd, {});
  MoveToLine(0);
  const auto end = static_cast<uint32_t>(code_.size());
  functions_[&function - draft_.functions.data()] = {std::exchange(function_start_, end), end};
}

void CodeWriter::WriteLine(uint32_t line) {
  line_ = line;
  if (line == 0) return code_.push_back(FirstWord(Op::OpNoLine, 1));
  code_.Append(std::span(&input_.words[line - 1], 4));
}

void CodeWriter::NoteAnnotated(const Instruction& inst, Id result) {
  if (annotated_count_++ == 0)
    annotated_.Reset(input_.defs.size(), input_.annotating.size(), scratch_);
  annotated_.Add(draft_.OriginOf(inst.result), result);
}

void CodeWriter::Insert(Place place, absl::FunctionRef<void()> write) {
  PlainVector<uint32_t> code = std::exchange(code_, {});
  const uint32_t line = std::exchange(line_, place.line);
  write();
  MoveToLine(place.line);
  const size_t end = code.size();
  code.Extend(code_.size());
  std::copy_backward(code.begin() + place.at, code.begin() + end, code.end());
  std::copy(code_.begin(), code_.end(), code.begin() + place.at);
  code_ = std::move(code);
  line_ = line;
}

// The code decides which names and decorations are left, and so is written before them.
Written CodeWriter::Finish() && {
  const uint32_t instruction_count = instruction_count_;
  const Inst& last_global = input_.insts[input_.globals.limit - 1];
  const PlainVector<uint32_t> functions = std::exchange(code_, {});
  code_.reserve(EndOf(last_global) + kWordsPerAnnotation * annotated_count_ +
                kWordsPerAnnotation * draft_.added_globals.size() + functions.size());
  WriteInputGlobals();
  line_ = last_global.line;
  for (const Instruction* inst : draft_.added_globals) Write(*inst, inst->result);
  MoveToLine(0);
  for (const Indices piece : functions_)
    code_.Append({functions.data() + piece.first, piece.size()});
  for (const InstIndex index : input_.trailer) {
    const Inst& inst = input_.insts[index];
    code_.Append({&input_.words[StartOf(inst)], EndOf(inst) - StartOf(inst)});
  }
  return {std::move(code_), instruction_count};
}

void CodeWriter::WriteInputGlobals() {
  const std::span<const uint32_t> words = input_.words;
  code_.Append({words[0], words[1], words[2], draft_.id_bound(), words[4]});
  uint32_t copied = code_.size();
  const auto skip = [&](const Inst& inst) {
    if (copied != StartOf(inst)) code_.Append(words.subspan(copied, StartOf(inst) - copied));
    copied = EndOf(inst);
  };
  for (const InstIndex index : draft_.code_annotations) {
    const Inst& inst = input_.insts[index];
    skip(inst);
    if (annotated_count_ == 0) continue;
    annotated_.ForEach(words[inst.at], [&](Id id) {
      code_.Append(words.subspan(inst.at - 1, inst.size + 1));
      code_[code_.size() - inst.size] = id;
    });
  }
  for (const InstIndex index : draft_.dropped_globals) skip(input_.insts[index]);
  code_.Append(words.subspan(copied, EndOf(input_.insts[input_.globals.limit - 1]) - copied));
}

}  // namespace foldry::spirv::opt
