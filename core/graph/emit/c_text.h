// C source as it is written. It appends pieces as absl::StrAppend does, but inline: a line of C is
// many short ones, and a call to memcpy for each would cost more than all the rest of the back end.
#pragma once

#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"

namespace foldry::graph {

// A node's value as an operand, which needs no brackets and has no effects.
struct COperand {
  uint32_t variable = 0;   // it is "v" and this number,
  absl::string_view text;  // unless this is set
};

class CText {
 public:
  template <typename... Pieces>
  [[gnu::flatten]] void Append(const Pieces&... pieces) {
    const size_t most = size_ + (Most(pieces) + ...);
    if (most > buffer_.size()) Grow(most);
    char* end = buffer_.data() + size_;
    ((end = Write(end, pieces)), ...);
    size_ = end - buffer_.data();
  }
  void Indent(size_t depth) {
    for (; depth > 4; depth -= 4) Append("        ");
    Append("        ");
    size_ -= 2 * (4 - depth);
  }

  void Reserve(size_t bytes) { buffer_.reserve(bytes); }
  bool empty() const { return size_ == 0; }
  // Leaves it empty.
  std::string Take() {
    buffer_.resize(std::exchange(size_, 0));
    return std::exchange(buffer_, {});
  }

 private:
  // Of the room that is cleared at once. The string's capacity still doubles.
  static constexpr size_t kLongestStep = 16 << 10;
  static constexpr size_t kMostDigits = 20;

  [[gnu::noinline]] void Grow(size_t size) { buffer_.resize(size + std::min(size, kLongestStep)); }

  template <size_t kSize>
  static size_t Most(const char (&)[kSize]) {
    return kSize;
  }
  static size_t Most(absl::string_view text) { return text.size(); }
  static size_t Most(std::integral auto) { return kMostDigits; }
  static size_t Most(const COperand& operand) { return operand.text.size() + kMostDigits; }

  template <size_t kSize>
  static char* Write(char* end, const char (&literal)[kSize]) {
    return std::copy_n(literal, kSize - 1, end);
  }
  static char* Write(char* end, absl::string_view text) {
    return std::copy(text.begin(), text.end(), end);
  }
  [[gnu::noinline]] static char* Write(char* end, std::integral auto number) {
    return std::to_chars(end, end + kMostDigits, number).ptr;
  }
  static char* Write(char* end, const COperand& operand) {
    if (!operand.text.empty()) return Write(end, operand.text);
    *end = 'v';
    return Write(end + 1, operand.variable);
  }

  std::string buffer_;
  size_t size_ = 0;
};

}  // namespace foldry::graph
