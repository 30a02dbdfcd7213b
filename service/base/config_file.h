// The TOML file that holds flags.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "service/base/environment.h"

namespace foldry {

struct ConfigEntry {
  // Empty at the top of the file.
  std::string section;
  // As the flag is spelled, without its dashes in front.
  std::string name;
  // As it was written, with its section.
  std::string spelling;
  std::vector<std::string> values;
};

// The entries that count most come first: a section's before those at the top.
absl::StatusOr<std::vector<ConfigEntry>> ReadConfigFile(const std::string& path);

// The cache folder if no setting names one. Empty for a user without a home.
std::string DefaultCacheDir(const Environment& environment);

}  // namespace foldry
