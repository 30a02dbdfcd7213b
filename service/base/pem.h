#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace foldry {

// The text of a PEM file that holds a `kind`, such as "CERTIFICATE". An empty path gives no text.
absl::StatusOr<std::string> ReadPem(const std::string& path, absl::string_view kind);

}  // namespace foldry
