#include "service/rpc/tokens.h"

#include <openssl/crypto.h>

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "service/base/files.h"

namespace foldry::rpc {

absl::StatusOr<std::vector<Token>> ParseTokens(absl::string_view text, absl::string_view path) {
  const auto is_printable = [](absl::string_view word) {
    return !word.empty() && std::all_of(word.begin(), word.end(), absl::ascii_isgraph);
  };
  std::vector<Token> tokens;
  std::map<absl::string_view, absl::string_view> namespaces;
  int number = 0;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(line);
    if (line.empty() || line.front() == '#') continue;
    const absl::string_view token = line.substr(0, line.find_first_of(" \t"));
    absl::string_view name = absl::StripAsciiWhitespace(line.substr(token.size()));
    if (!is_printable(token) ||
        !(name.empty() || (absl::ConsumePrefix(&name, "namespace=") && is_printable(name)))) {
      return Invalid(path, ":", number,
                     ": write TOKEN or TOKEN namespace=NAME, one a line; each is printable ASCII "
                     "without spaces");
    }
    if (namespaces.emplace(token, name).first->second != name) {
      return Invalid(path, ":", number,
                     ": an earlier line gives this token another namespace; remove one of them");
    }
    tokens.push_back({std::string(token), std::string(name)});
  }
  return tokens;
}

absl::StatusOr<std::vector<std::string>> ReadTokenFile(const std::string& path) {
  FOLDRY_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
  FOLDRY_ASSIGN_OR_RETURN(const std::vector<Token> tokens, ParseTokens(text, path));
  if (tokens.empty()) return Invalid(path, ": it holds no token; write one a line");
  std::vector<std::string> texts;
  texts.reserve(tokens.size());
  for (const Token& token : tokens) texts.push_back(token.text);
  return texts;
}

Tokens::Tokens(const std::vector<Token>& tokens) {
  for (const Token& token : tokens) known_.push_back({Sha256(token.text), token.cache_namespace});
}

std::optional<std::string> Tokens::Admit(absl::string_view authorization) const {
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase(authorization, kScheme)) return std::nullopt;
  const Digest given = Sha256(authorization.substr(kScheme.size()));
  std::optional<std::string> cache_namespace;
  for (const Known& known : known_) {
    if (CRYPTO_memcmp(known.digest.data(), given.data(), given.size()) == 0) {
      cache_namespace = known.cache_namespace;
    }
  }
  return cache_namespace;
}

}  // namespace foldry::rpc
