// The output of the writer: instructions, with their operands replaced and their line numbers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "core/spirv/module.h"

namespace foldry::spirv {

class WordStream {
 public:
  WordStream(const Module& module, const std::vector<Id>& replacement, Id first_free_id,
             bool with_lines)
      : next_id(first_free_id),
        module_(module),
        replacement_(replacement.data()),
        with_lines_(with_lines) {
    words_.resize(module.words.size() + 64);
  }

  Id Replace(Id id) const { return replacement_[id]; }

  // Room for `count` words and a spare one, valid until the next call.
  uint32_t* Extend(size_t count) {
    if (size_ + count >= words_.size()) words_.resize(2 * (size_ + count));
    size_ += count;
    return words_.data() + size_ - count;
  }

  void Append(absl::Span<const uint32_t> words) {
    std::copy(words.begin(), words.end(), Extend(words.size()));
  }

  void Write(Op op, absl::Span<const uint32_t> operands) {
    uint32_t* out = Extend(1 + operands.size());
    *out = FirstWord(op, 1 + operands.size());
    std::copy(operands.begin(), operands.end(), out + 1);
    ++instruction_count;
  }

  // Writes an instruction under the opcode `op`. Returns its operands, valid until the next call.
  uint32_t* Copy(const Inst& inst, Op op) {
    const uint32_t count = 1 + (inst.type != 0 ? 1 : 0) + (inst.result != 0 ? 1 : 0) + inst.size;
    uint32_t* out = Extend(count);
    *out++ = FirstWord(op, count);
    *out = inst.type;
    out += inst.type != 0 ? 1 : 0;
    *out = inst.result;
    out += inst.result != 0 ? 1 : 0;
    const uint32_t* in = module_.OperandsOf(inst);
    const size_t ids = inst.ids;
    size_t i = 0;
    for (; i < ids; ++i) out[i] = replacement_[in[i]];
    for (; i < inst.size; ++i) {
      const bool is_id = inst.Is(Inst::kMixed) && module_.word_kinds[inst.at + i] == WordKind::kId;
      out[i] = is_id ? replacement_[in[i]] : in[i];
    }
    ++instruction_count;
    return out;
  }

  // Writes an instruction exactly as it was read.
  void CopyVerbatim(uint32_t at) {
    Append({&module_.words[at], module_.words[at] >> 16});
    ++instruction_count;
  }

  // Puts the next instructions at `line`, as Inst::line gives it.
  void MoveToLine(uint32_t line) {
    if (line == line_ || !with_lines_) return;
    line_ = line;
    if (line == 0) return Append({FirstWord(Op::OpNoLine, 1)});
    Append({&module_.words[line - 1], 4});
  }
  // The end of a block ends its line too.
  void ForgetLine() { line_ = 0; }

  std::string Finish() {
    words_[3] = next_id;
    return {reinterpret_cast<const char*>(words_.data()), sizeof(uint32_t) * size_};
  }

  Id next_id;
  uint32_t instruction_count = 0;

 private:
  const Module& module_;
  const Id* replacement_;
  const bool with_lines_;
  std::vector<uint32_t> words_;
  size_t size_ = 0;
  uint32_t line_ = 0;
};

}  // namespace foldry::spirv
