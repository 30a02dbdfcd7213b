// Finds the outputs of a plan that would replace an input, or each other.
#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "service/cli/plan.h"

namespace foldry::cli {

class Clashes {
 public:
  // `plan` must outlive it.
  explicit Clashes(const Plan& plan);

  // Why this job may not run.
  absl::Status Of(size_t index) const;

 private:
  void FindReplacedInputs();
  void FindSharedOutputs();

  const Plan& plan_;
  // From one job to another: the one whose input it would replace, and the first with its output.
  absl::flat_hash_map<uint32_t, uint32_t> readers_;
  absl::flat_hash_map<uint32_t, uint32_t> first_writers_;
};

// A manifest or a dependency file takes the place of no input and no output. Nor does it replace
// another source, as a --depfile that was given no name of its own would.
absl::Status CheckSideFiles(const Plan& plan, const std::string& jobs_file,
                            const std::vector<std::string>& side_files);

}  // namespace foldry::cli
