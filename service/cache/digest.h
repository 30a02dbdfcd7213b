// SHA-256, which names every source, result and tool.
#pragma once

#include <openssl/sha.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace foldry {

using Digest = std::array<uint8_t, 32>;

// Hashes bytes as they arrive. It allocates nothing, and a copy goes on from the same state.
class Hasher {
 public:
  Hasher();

  Hasher& Add(absl::string_view bytes);
  // Adds the length first, so that ("ab", "c") and ("a", "bc") differ.
  Hasher& AddField(absl::string_view bytes);
  Hasher& AddNumber(uint64_t number);

  Digest Finish() const;

 private:
  SHA256_CTX state_{};
};

Digest Sha256(absl::string_view bytes);

// The 32 bytes, valid as long as `digest` is.
inline absl::string_view AsBytes(const Digest& digest) {
  return {reinterpret_cast<const char*>(digest.data()), digest.size()};
}

// Empty unless there are exactly 32 bytes.
std::optional<Digest> DigestFromBytes(absl::string_view bytes);

std::string ToHex(const Digest& digest);

}  // namespace foldry
