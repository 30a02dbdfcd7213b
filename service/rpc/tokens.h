// Bearer tokens.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "service/cache/digest.h"

namespace foldry::rpc {

// One token a line, and at least one. Blank lines and those that start with # are passed over. No
// error quotes the file's content.
absl::StatusOr<std::vector<std::string>> ReadTokenFile(const std::string& path);

class Tokens {
 public:
  // With no tokens, everyone is let in.
  explicit Tokens(const std::vector<std::string>& tokens);

  // Takes the value of the `authorization` header. The time says nothing about any token.
  bool Accepts(absl::string_view authorization) const;

 private:
  // Hashes have one length, so the comparison does not give a token's away.
  std::vector<Digest> digests_;
};

}  // namespace foldry::rpc
