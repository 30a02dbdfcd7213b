// What `foldry inspect` prints for a pack.
#pragma once

#include <string>

#include "absl/status/status.h"

namespace foldry::cli {

// A table of the entries, or a line of JSON for each. Errors name the file.
absl::Status PrintPackListing(const std::string& path, bool as_json);

}  // namespace foldry::cli
