// A module or a pack as C source, which a program embeds.
#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace foldry::cli {

// It ends in .h, .hh, .hpp, .c, .cc or .cpp.
bool IsCArrayPath(absl::string_view path);

// It ends in .fpk, with or without one of those after it.
bool IsPackPath(absl::string_view path);

// Defines NAME_data and NAME_size, which are static in a header. NAME comes from the file's name.
// A module is an array of words, as Vulkan wants it aligned, and all else is one of bytes.
std::string CArray(absl::string_view path, absl::string_view bytes);

}  // namespace foldry::cli
