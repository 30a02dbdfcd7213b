// OpenSSL 3 prefers EVP, which loads providers and a configuration file on first use and takes a
// lock on each. That costs more than the whole of a cache hit.
#define OPENSSL_SUPPRESS_DEPRECATED

#include "service/cache/digest.h"

#include <cstring>

#include "absl/strings/escaping.h"

namespace foldry {

Hasher::Hasher() { SHA256_Init(&state_); }

Hasher& Hasher::Add(absl::string_view bytes) {
  SHA256_Update(&state_, bytes.data(), bytes.size());
  return *this;
}

Hasher& Hasher::AddField(absl::string_view bytes) { return AddNumber(bytes.size()).Add(bytes); }

Hasher& Hasher::AddNumber(uint64_t number) {
  std::array<char, 8> little_endian{};
  for (char& byte : little_endian) {
    byte = static_cast<char>(number & 0xFF);
    number >>= 8;
  }
  return Add({little_endian.data(), little_endian.size()});
}

Digest Hasher::Finish() const {
  SHA256_CTX last = state_;
  Digest digest{};
  SHA256_Final(digest.data(), &last);
  return digest;
}

Digest Sha256(absl::string_view bytes) { return Hasher().Add(bytes).Finish(); }

std::optional<Digest> DigestFromBytes(absl::string_view bytes) {
  Digest digest{};
  if (bytes.size() != digest.size()) return std::nullopt;
  std::memcpy(digest.data(), bytes.data(), digest.size());
  return digest;
}

std::string ToHex(const Digest& digest) { return absl::BytesToHexString(AsBytes(digest)); }

}  // namespace foldry
