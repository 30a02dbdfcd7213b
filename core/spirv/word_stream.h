// The output of the writer: instructions, with their operands replaced and their line numbers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include "absl/types/span.h"
#include "core/base/plain_vector.h"
#include "core/spirv/module.h"

namespace foldry::spirv {

class WordStream {
 public:
  WordStream(const Module& module, const PlainVector<Id>& replacement, Id first_free_id,
             bool with_lines)
      : next_id(first_free_id),
        module_(module),
        input_(module.words.data()),
        replacement_(replacement.data()),
        with_lines_(with_lines) {
    words_.reserve(module.words.size() + 64);
  }

  Id Replace(Id id) const { return replacement_[id]; }

  void Append(absl::Span<const uint32_t> words) {
    std::copy(words.begin(), words.end(), words_.Extend(words.size()));
  }

  void Write(Op op, absl::Span<const uint32_t> operands) {
    uint32_t* out = words_.Extend(1 + operands.size());
    *out = FirstWord(op, 1 + operands.size());
    for (const uint32_t operand : operands) *++out = operand;
    ++instruction_count;
  }

  // Writes an instruction under the opcode `op`. Returns its operands, valid until the next call.
  uint32_t* Copy(const Inst& inst, Op op) {
    const uint32_t fixed = 1 + (inst.type != 0 ? 1 : 0) + (inst.result != 0 ? 1 : 0);
    const size_t size = inst.size;
    const size_t ids = inst.ids;
    uint32_t* const head = words_.Extend(fixed + size);
    uint32_t* const out = head + fixed;
    // Where there is no type or no result, a later word takes its place.
    head[fixed / 2] = inst.type;
    out[-1] = inst.result;
    head[0] = FirstWord(op, fixed + size);
    const uint32_t* const in = input_ + inst.at;
    for (size_t i = 0; i < ids; ++i) out[i] = replacement_[in[i]];
    if (ids != size) {
      out[ids] = in[ids];
      if (ids + 1 != size || inst.Is(Inst::kMixed)) CopyTail(inst, out);
    }
    ++instruction_count;
    return out;
  }

  // Writes an instruction exactly as it was read.
  void CopyVerbatim(uint32_t at) {
    Append({&module_.words[at], module_.words[at] >> 16});
    ++instruction_count;
  }

  bool Leaves(uint32_t line) const { return line != line_ && with_lines_; }
  // Puts the next instructions at `line`, as Inst::line gives it.
  void MoveToLine(uint32_t line) {
    if (Leaves(line)) WriteLine(line);
  }
  // The end of a block ends its line too.
  void ForgetLine() { line_ = 0; }

  PlainVector<uint32_t> Finish() {
    words_[3] = next_id;
    return std::move(words_);
  }

  Id next_id;
  uint32_t instruction_count = 0;

 private:
  [[gnu::noinline]] void WriteLine(uint32_t line) {
    line_ = line;
    if (line == 0) return Append({FirstWord(Op::OpNoLine, 1)});
    Append({&module_.words[line - 1], 4});
  }

  [[gnu::noinline]] void CopyTail(const Inst& inst, uint32_t* out) const {
    const uint32_t* in = module_.OperandsOf(inst);
    for (size_t i = inst.ids; i < inst.size; ++i) {
      const bool is_id = inst.Is(Inst::kMixed) && module_.word_kinds[inst.at + i] == WordKind::kId;
      out[i] = is_id ? replacement_[in[i]] : Id{in[i]};
    }
  }

  const Module& module_;
  const uint32_t* const input_;
  const Id* const replacement_;
  const bool with_lines_;
  PlainVector<uint32_t> words_;
  uint32_t line_ = 0;
};

}  // namespace foldry::spirv
