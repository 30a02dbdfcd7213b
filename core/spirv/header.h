// A module's bytes as words, and the checks of its header.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "core/spirv/module.h"

namespace foldry::spirv {

inline constexpr uint32_t kHeaderWords = 5;

inline absl::string_view BytesOf(const PlainVector<uint32_t>& words) {
  return {reinterpret_cast<const char*>(words.data()), sizeof(uint32_t) * words.size()};
}

// In either byte order.
inline bool HasMagicNumber(absl::string_view bytes) {
  const absl::string_view start = bytes.substr(0, 4);
  return start == "\x03\x02\x23\x07" || start == "\x07\x23\x02\x03";
}

// Fills Module::words, in this machine's byte order.
absl::Status LoadWords(absl::string_view bytes, Module& module);

}  // namespace foldry::spirv
