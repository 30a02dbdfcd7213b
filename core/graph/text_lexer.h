// Splits the text form into lines of words, and knows where each word stands.
#pragma once

#include <vector>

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
  absl::Span<const absl::string_view> rest() const {
    return absl::MakeConstSpan(words_).subspan(next_);
  }
  // At the end of the line, these give an empty word that stands there.
  absl::string_view Peek() const { return next_ < words_.size() ? words_[next_] : line_end_; }
  absl::string_view Take();
  bool TakeIf(absl::string_view word);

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

  absl::string_view unread_, line_, line_end_;
  size_t line_number_ = 0;
  std::vector<absl::string_view> words_;
  size_t next_ = 0;
};

}  // namespace foldry::graph
