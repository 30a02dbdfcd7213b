// Gets the signatures of many modules or graphs, as one batch of jobs.
#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "service/builds/backend.h"

namespace foldry::cli {

struct Inspected {
  std::string source;
  // A serialized v1::Signature.
  std::string signature;
};

// `done` is called once for each index, in order and on one thread at a time. An error that is
// returned ended the whole batch.
absl::Status InspectEach(
    const builds::Settings& settings, size_t count,
    absl::FunctionRef<absl::StatusOr<std::string>(size_t index)> read,
    absl::FunctionRef<void(size_t index, const absl::StatusOr<Inspected>& result)> done);

}  // namespace foldry::cli
