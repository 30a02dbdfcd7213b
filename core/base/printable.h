#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace foldry {

// Text from a source, made fit for a protobuf string and a terminal. It is returned as it is if it
// is UTF-8 without control characters, and C-escaped if not.
std::string Printable(absl::string_view text);

}  // namespace foldry
