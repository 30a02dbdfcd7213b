// A module's bytes as words, and the checks of its header.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "core/spirv/module.h"

namespace foldry::spirv {

inline constexpr uint32_t kHeaderWords = 5;

// Fills Module::words, in this machine's byte order.
absl::Status LoadWords(absl::string_view bytes, Module& module);

}  // namespace foldry::spirv
