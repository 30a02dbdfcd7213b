// The systems and processors for which a shared library can be built.
#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace foldry::tools {

struct Platform {
  absl::string_view target;
  // As gcc and clang spell it after -march.
  absl::string_view cpu_level;
  // What it needs beyond the level before, as /proc/cpuinfo spells it. Empty for a target's lowest.
  absl::string_view features;
};

// By target, and from its lowest level up.
absl::Span<const Platform> AllPlatforms();

// An empty level is the target's lowest. INVALID_ARGUMENT lists the choices.
absl::StatusOr<const Platform*> FindPlatform(absl::string_view target, absl::string_view cpu_level);

// The highest that this machine runs. Null if it is none of them.
const Platform* OwnPlatform();

}  // namespace foldry::tools
