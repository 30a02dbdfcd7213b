#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace foldry {

// The few names that are nearest to a misspelt one, nearest first and joined by commas.
std::string NearestNames(absl::string_view wanted, std::vector<std::string> names);

}  // namespace foldry
