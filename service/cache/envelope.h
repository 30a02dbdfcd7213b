// How a value is kept outside memory, in every tier alike.
//
// Format 1 is the byte 1, then 16 bytes of SHA-256 over the key and the frame, then a zstd frame.
// As the checksum covers the key, a sound value under another key reads as damaged too.
#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "service/cache/store.h"

namespace foldry::cache {

// Empty if zstd has no memory.
std::string Seal(const Digest& key, absl::string_view value);

// Null unless Seal gave exactly these bytes for this key.
Value Unseal(const Digest& key, absl::string_view sealed);

}  // namespace foldry::cache
