#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "service/cli/planned_job.h"

namespace foldry::cli {

// Reads one line of a jobs file, a v1::JobLine in JSON, whose options add to those of `shared`.
absl::StatusOr<PlannedJob> ParseJobLine(absl::string_view line, const PlannedJob& shared);

}  // namespace foldry::cli
