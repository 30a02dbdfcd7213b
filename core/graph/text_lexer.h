// Splits the text form into lines of words, and knows where each word stands.
#pragma once

#include <array>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/base/printable.h"
#include "core/base/status.h"

namespace foldry::graph {

// Spaces and commas part words, "=" is a word of its own, "#" starts a comment, and quotes hide all
// of these. Words point into the text, which must outlive them.
class Lexer {
 public:
  explicit Lexer(absl::string_view text);

  // Moves to the next line that has words. False at the end of the text.
  bool NextLine();

  // The words of this line that are not yet taken.
  absl::Span<const absl::string_view> rest() const { return {&words_[next_], count_ - next_}; }
  // At the end of the line, these give an empty word that stands there.
  absl::string_view Peek() const { return words_[next_]; }
  absl::string_view Take() { return words_[next_ < count_ ? next_++ : next_]; }
  bool TakeIf(absl::string_view word) { return Peek() == word && !Take().empty(); }

  size_t unread_bytes() const { return unread_.size(); }

  // An error at a word of this line.
  template <typename... Pieces>
  absl::Status Error(absl::string_view word, const Pieces&... pieces) const {
    return Invalid("line ", line_number_, ", column ", Column(word), ": ", pieces...);
  }
  absl::Status Expected(absl::string_view word, absl::string_view what) const;
  // Puts a failure at a word of this line.
  absl::Status At(absl::string_view word, const absl::Status& status) const {
    return status.ok() ? status : Error(word, Printable(status.message()));
  }

 private:
  void SplitLine();
  size_t Column(absl::string_view word) const;

  // No valid line has as many, so the rest of a longer one need not be kept.
  static constexpr size_t kMostWords = 32;

  absl::string_view unread_;
  const char* line_;
  size_t line_number_ = 0;
  std::array<absl::string_view, kMostWords + 1> words_;  // and then the empty one
  size_t count_ = 0, next_ = 0;
};

}  // namespace foldry::graph
