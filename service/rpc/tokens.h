// Bearer tokens.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "service/cache/digest.h"

namespace foldry::rpc {

struct Token {
  std::string text;
  // The one namespace that its jobs use, or empty if they may name any.
  std::string cache_namespace;
};

// One a line, as TOKEN or TOKEN namespace=NAME. Blank lines and those that start with # are passed
// over. No error quotes the text.
absl::StatusOr<std::vector<Token>> ParseTokens(absl::string_view text, absl::string_view path);

// The tokens of such a file without their namespaces, and at least one.
absl::StatusOr<std::vector<std::string>> ReadTokenFile(const std::string& path);

class Tokens {
 public:
  explicit Tokens(const std::vector<Token>& tokens);

  // Takes the value of the `authorization` header, and returns that token's namespace, or nothing
  // if it is refused. The time says nothing about any other token.
  std::optional<std::string> Admit(absl::string_view authorization) const;

 private:
  struct Known {
    // Hashes have one length, so the comparison does not give a token's away.
    Digest digest;
    std::string cache_namespace;
  };

  std::vector<Known> known_;
};

}  // namespace foldry::rpc
