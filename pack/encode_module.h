#pragma once

#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace foldry::pack {

// The coding of module_coding.h. The module need not be valid, but the bytes must be a
// little-endian header and whole instructions; otherwise there is none.
std::optional<std::string> EncodeModule(absl::string_view bytes);

}  // namespace foldry::pack
