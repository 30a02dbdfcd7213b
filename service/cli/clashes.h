// Finds the outputs of a plan that would replace an input, or each other.
#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "service/base/files.h"
#include "service/cli/output_folder.h"
#include "service/cli/plan.h"

namespace foldry::cli {

class Clashes {
 public:
  // `plan` must outlive it.
  Clashes(const Plan& plan, const OutputFolder& folder);

  // Why this job may not run.
  absl::Status Of(size_t index) const;

 private:
  void FindReplacedInputs(const OutputFolder& folder);
  void FindSharedOutputs();
  void FindSharedSources();

  const Plan& plan_;
  // From one job to another: the one whose input it would replace, and the first with its output.
  absl::flat_hash_map<uint32_t, uint32_t> readers_;
  absl::flat_hash_map<uint32_t, uint32_t> first_writers_;
  // In a pack, to the first job that has its source from another file.
  absl::flat_hash_map<uint32_t, uint32_t> namesakes_;
};

// The files that a batch reads, such as includes, which are known only as it runs. Thread-safe.
class Dependencies {
 public:
  void Add(const std::vector<std::string>& paths);

  // Fails if to write `output` would replace one. The caller adds its name to the error.
  absl::Status Check(const std::string& output);

 private:
  std::mutex mutex_;
  absl::flat_hash_set<std::string> paths_;
  // They are looked up only once an output is found to exist.
  std::vector<std::string> unidentified_;
  absl::flat_hash_map<FileId, std::vector<std::string>> identified_;
};

// A manifest or a dependency file takes the place of no input and no output. Nor does it replace
// another source, as a --depfile that was given no name of its own would.
absl::Status CheckSideFiles(const Plan& plan, const std::string& jobs_file,
                            const std::vector<std::string>& side_files);

}  // namespace foldry::cli
