#include "core/graph/text_lexer.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "core/graph/graph.h"

namespace foldry::graph {
namespace {

// No valid line has as many, so the rest of a longer one need not be kept.
constexpr size_t kMaxWordsOfLine = 32;

bool PartsWords(char c) { return c == ',' || absl::ascii_isspace(c); }

}  // namespace

Lexer::Lexer(absl::string_view text)
    : unread_(absl::StripPrefix(text, "\xEF\xBB\xBF")),
      line_(unread_.substr(0, 0)),
      line_end_(line_) {}

bool Lexer::NextLine() {
  words_.clear();
  next_ = 0;
  while (words_.empty() && !unread_.empty()) {
    const auto* end =
        std::find_if(unread_.begin(), unread_.end(), [](char c) { return c == '\n' || c == '\r'; });
    line_ = unread_.substr(0, end - unread_.begin());
    unread_.remove_prefix(line_.size());
    absl::ConsumePrefix(&unread_, "\r");
    absl::ConsumePrefix(&unread_, "\n");
    ++line_number_;
    SplitLine();
  }
  return !words_.empty();
}

void Lexer::SplitLine() {
  line_end_ = line_.substr(0, 0);
  size_t at = 0;
  while (words_.size() < kMaxWordsOfLine) {
    while (at < line_.size() && PartsWords(line_[at])) ++at;
    if (at == line_.size() || line_[at] == '#') return;
    const size_t start = at;
    for (bool quoted = false; at < line_.size(); ++at) {
      const char c = line_[at];
      if (!quoted && (PartsWords(c) || c == '#' || c == '=')) break;
      if (c == '"') quoted = !quoted;
      if (quoted && c == '\\' && at + 1 < line_.size()) ++at;
    }
    if (at == start) ++at;  // "="
    words_.push_back(line_.substr(start, at - start));
    line_end_ = line_.substr(at, 0);
  }
}

absl::string_view Lexer::Take() {
  const absl::string_view word = Peek();
  if (next_ < words_.size()) ++next_;
  return word;
}

bool Lexer::TakeIf(absl::string_view word) {
  if (Peek() != word) return false;
  Take();
  return true;
}

size_t Lexer::Column(absl::string_view word) const {
  // Characters, not bytes.
  return 1 + std::count_if(line_.data(), word.data(), [](char c) { return (c & 0xC0) != 0x80; });
}

absl::Status Lexer::Expected(absl::string_view word, absl::string_view what) const {
  if (word.empty()) return Error(word, "expected ", what, " at the end of the line");
  return Error(word, "expected ", what, ", but found ", Quoted(word.substr(0, 60)));
}

}  // namespace foldry::graph
