// Writes the files of `foldry compile`.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "pack/writer.h"
#include "service/cli/clashes.h"
#include "service/cli/file_writer.h"
#include "service/cli/plan.h"
#include "service/client/client.h"

namespace foldry::cli {

class Outputs {
 public:
  struct Settings {
    // Gets a rule for all outputs, unless it is empty.
    std::string depfile;
    // Whether a pack's entries carry theirs.
    bool signatures = false;
  };

  // `plan`, `folder` and `read` must outlive it. It replaces no file of `read`.
  Outputs(const Plan& plan, const OutputFolder& folder, Dependencies& read, FileWriter writer,
          Settings settings)
      : plan_(plan),
        folder_(folder),
        read_(read),
        writer_(writer),
        settings_(std::move(settings)) {}

  // Writes a job's result, or keeps it for the pack. The caller adds the output's name to an error.
  // Thread-safe.
  absl::Status Add(size_t index, const PlannedJob& job, const client::Reply& reply,
                   const std::vector<std::string>& dependencies);

  // Writes the pack, if there is to be one, and the dependency files.
  absl::Status Finish(bool has_failures);

 private:
  struct Rule {
    // The indices of jobs.
    std::vector<uint32_t> targets;
    std::set<std::string> dependencies;
  };

  absl::Status AddToPack(const PlannedJob& job, const client::Reply& reply);
  absl::Status WriteRule(const std::string& file, Rule& rule) const;

  const Plan& plan_;
  const OutputFolder& folder_;
  Dependencies& read_;
  const FileWriter writer_;
  const Settings settings_;
  pack::Writer pack_;
  std::mutex mutex_;
  // By the dependency file.
  std::map<std::string, Rule> rules_;
};

}  // namespace foldry::cli
