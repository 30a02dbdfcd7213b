#include "core/graph/text_lexer.h"

#include <algorithm>

#include "absl/strings/strip.h"
#include "core/graph/graph.h"

namespace foldry::graph {
namespace {

enum CharacterKind : uint8_t { kLetter, kQuote, kSpace, kEquals, kComment, kLineEnd };

CharacterKind KindOf(char c) {
  static constexpr auto kKinds = [] {
    std::array<CharacterKind, 256> kinds{};
    for (const char space : {' ', ',', '\t', '\f', '\v'}) kinds[space] = kSpace;
    kinds['"'] = kQuote;
    kinds['='] = kEquals;
    kinds['#'] = kComment;
    kinds['\n'] = kinds['\r'] = kLineEnd;
    return kinds;
  }();
  return kKinds[static_cast<uint8_t>(c)];
}

const char* EndOfWord(const char* at, const char* end) {
  while (true) {
    while (at != end && KindOf(*at) == kLetter) ++at;
    if (at == end || *at != '"') return at;
    for (++at; at != end && *at != '"' && KindOf(*at) != kLineEnd; ++at) {
      if (*at == '\\' && at + 1 != end && KindOf(at[1]) != kLineEnd) ++at;
    }
    if (at != end && *at == '"') ++at;
  }
}

}  // namespace

Lexer::Lexer(absl::string_view text)
    : unread_(absl::StripPrefix(text, "\xEF\xBB\xBF")), line_(unread_.data()) {
  words_[0] = unread_.substr(0, 0);
}

bool Lexer::NextLine() {
  words_[0] = words_[count_];
  next_ = count_ = 0;
  while (count_ == 0 && !unread_.empty()) SplitLine();
  return count_ > 0;
}

void Lexer::SplitLine() {
  const char* const end = unread_.end();
  const char* at = line_ = unread_.begin();
  const char* word_end = at;
  size_t count = 0;
  while (count < kMostWords) {
    while (at != end && KindOf(*at) == kSpace) ++at;
    if (at == end || KindOf(*at) >= kComment) break;
    word_end = *at == '=' ? at + 1 : EndOfWord(at, end);
    words_[count++] = {at, static_cast<size_t>(word_end - at)};
    at = word_end;
  }
  words_[count_ = count] = {word_end, 0};
  while (at != end && KindOf(*at) != kLineEnd) ++at;
  if (at != end && *at == '\r') ++at;
  if (at != end && *at == '\n') ++at;
  unread_.remove_prefix(at - line_);
  ++line_number_;
}

size_t Lexer::Column(absl::string_view word) const {
  // Characters, not bytes.
  return 1 + std::count_if(line_, word.data(), [](char c) { return (c & 0xC0) != 0x80; });
}

absl::Status Lexer::Expected(absl::string_view word, absl::string_view what) const {
  if (word.empty()) return Error(word, "expected ", what, " at the end of the line");
  return Error(word, "expected ", what, ", but found ", Quoted(word.substr(0, 60)));
}

}  // namespace foldry::graph
