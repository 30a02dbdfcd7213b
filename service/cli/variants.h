// The product of the lists of values in -D, --spec and --bind.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "service/cli/plan.h"

namespace foldry::cli {

struct Variant {
  // All but its input and its output.
  PlannedJob job;
  // Goes before the output's extension, such as ".TILE-16.FAST-true".
  std::string suffix;
};

// At least one. The last list changes fastest, and those of -D are the first.
absl::StatusOr<std::vector<Variant>> Variants(const PlanRequest& request);

}  // namespace foldry::cli
