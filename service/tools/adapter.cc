#include "service/tools/adapter.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace foldry::tools {
namespace {

// Returns the rule and the spelling that a word starts with.
std::pair<const FlagRule*, absl::string_view> Match(absl::string_view word,
                                                    absl::Span<const FlagRule> rules) {
  for (const FlagRule& rule : rules) {
    const bool joins = rule.form == Form::kJoined || rule.form == Form::kEither;
    for (const absl::string_view name : absl::StrSplit(rule.names, ' ')) {
      if (joins ? absl::StartsWith(word, name) : word == name) return {&rule, name};
    }
  }
  return {};
}

bool IsBareWord(absl::string_view word) {
  return !word.empty() && word.front() != '-' && word.find_first_of("./") == word.npos;
}

}  // namespace

std::optional<std::string> CommandLine::Last(absl::string_view flag) const {
  for (auto argument = arguments.rbegin(); argument != arguments.rend(); ++argument) {
    if (argument->flag == flag) return argument->value;
  }
  return std::nullopt;
}

std::vector<std::string> CommandLine::All(Role role) const {
  std::vector<std::string> values;
  for (const Argument& argument : arguments) {
    if (argument.role == role) values.push_back(argument.value);
  }
  return values;
}

CommandLine SplitWords(absl::Span<const std::string> words, absl::Span<const FlagRule> rules) {
  CommandLine line;
  const auto give_up = [&](absl::string_view reason, absl::string_view word) {
    if (line.unknown.empty()) line.unknown = absl::StrCat(reason, word.substr(0, word.find('=')));
  };
  for (size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    if (absl::StartsWith(word, "@")) give_up("a response file", "");
    if (!absl::StartsWith(word, "-")) {
      line.arguments.push_back({"", word, Role::kInput, at});
      continue;
    }
    const auto [rule, name] = Match(word, rules);
    if (rule == nullptr) {
      give_up("unknown flag ", word);
      continue;
    }
    Argument argument{name, word.substr(name.size()), rule->role, at};
    if (rule->form == Form::kSeparate || (rule->form == Form::kEither && word == name)) {
      if (++at == words.size()) {
        give_up("no value for ", word);
        break;
      }
      argument.value = words[at];
      argument.word = at;
    }
    while (rule->form == Form::kWords && at + 1 < words.size() && IsBareWord(words[at + 1])) ++at;
    line.arguments.push_back(std::move(argument));
  }
  for (const Argument& argument : line.arguments) {
    if (argument.role != Role::kText && argument.value.empty()) give_up("an empty path", "");
  }
  return line;
}

std::vector<absl::string_view> TextsAfter(absl::string_view text, absl::string_view word) {
  std::vector<absl::string_view> texts;
  while (const void* found = memmem(text.data(), text.size(), word.data(), word.size())) {
    text.remove_prefix(static_cast<const char*>(found) - text.data() + word.size());
    texts.push_back(absl::StripLeadingAsciiWhitespace(text));
  }
  return texts;
}

std::vector<std::string> IncludeDirectiveNames(absl::string_view text) {
  // No compiler takes a longer name, and the limit keeps a text without newlines linear.
  constexpr size_t kLongestName = 4096;
  const std::string joined = absl::StrReplaceAll(text, {{"\\\r\n", ""}, {"\\\n", ""}});
  std::vector<std::string> names;
  for (const absl::string_view rest : TextsAfter(joined, "include")) {
    if (!absl::StartsWith(rest, "\"") && !absl::StartsWith(rest, "<")) continue;
    absl::string_view name = rest.substr(1, kLongestName);
    name = name.substr(0, name.find_first_of(rest.front() == '<' ? ">\r\n" : "\"\r\n"));
    if (name.empty()) continue;
    names.emplace_back(name);
    // Some compilers read a backslash as Windows does.
    if (absl::StrContains(name, '\\')) names.push_back(absl::StrReplaceAll(name, {{"\\", "/"}}));
  }
  return names;
}

std::string MakeRule(absl::string_view target, absl::Span<const std::string> files) {
  return absl::StrCat(target, ": ", absl::StrJoin(files, " "), "\n");
}

}  // namespace foldry::tools
