// Writes the files of `foldry compile`.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "service/cli/plan.h"

namespace foldry::cli {

// Thread-safe.
class Outputs {
 public:
  // `depfile` gets a rule for all outputs, unless it is empty.
  Outputs(bool only_if_changed, std::string depfile)
      : only_if_changed_(only_if_changed), depfile_(std::move(depfile)) {}

  // The caller adds the file's name to an error.
  absl::Status Write(const std::string& path, absl::string_view bytes, bool makes_folder) const;

  // For the dependency files, once the job's output is written.
  void AddRule(const PlannedJob& job, size_t index, const std::vector<std::string>& dependencies);
  absl::Status WriteRules() const;

 private:
  struct Rule {
    // By the job's index, since Ninja wants a command's first output first.
    std::map<size_t, std::string> targets;
    std::set<std::string> dependencies;
  };

  const bool only_if_changed_;
  const std::string depfile_;
  std::mutex mutex_;
  // By the dependency file.
  std::map<std::string, Rule> rules_;
};

}  // namespace foldry::cli
