#include "service/rpc/tokens.h"

#include <openssl/crypto.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "service/base/files.h"

namespace foldry::rpc {

absl::StatusOr<std::vector<std::string>> ReadTokenFile(const std::string& path) {
  FOLDRY_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
  std::vector<std::string> tokens;
  int number = 0;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(line);
    if (line.empty() || line.front() == '#') continue;
    if (!std::all_of(line.begin(), line.end(), absl::ascii_isgraph)) {
      return Invalid(path, ":", number, ": a token is printable ASCII without spaces, one a line");
    }
    tokens.emplace_back(line);
  }
  if (tokens.empty()) return Invalid(path, ": it holds no token; write one a line");
  return tokens;
}

Tokens::Tokens(const std::vector<std::string>& tokens) {
  for (const std::string& token : tokens) digests_.push_back(Sha256(token));
}

bool Tokens::Accepts(absl::string_view authorization) const {
  constexpr absl::string_view kScheme = "Bearer ";
  if (digests_.empty()) return true;
  if (!absl::StartsWithIgnoreCase(authorization, kScheme)) return false;
  const Digest given = Sha256(authorization.substr(kScheme.size()));
  int matches = 0;
  for (const Digest& known : digests_) {
    matches += static_cast<int>(CRYPTO_memcmp(known.data(), given.data(), given.size()) == 0);
  }
  return matches > 0;
}

}  // namespace foldry::rpc
