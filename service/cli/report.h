// What `foldry compile` says about a batch: messages, progress and --json lines.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "service/base/clock.h"
#include "service/cli/manifest.h"
#include "service/cli/plan.h"
#include "service/client/client.h"

namespace foldry::cli {

// Add is thread-safe.
class Report {
 public:
  // `manifest` gets each outcome too, unless it is null.
  Report(const Plan& plan, bool prints_json, Manifest* manifest);

  // `written` is the status of writing the reply's output.
  void Add(size_t index, const PlannedJob& job, const client::Reply& reply,
           const absl::Status& written, size_t input_bytes);

  // A line for standard error, which does not run into the progress bar. It is said once.
  void Warn(const std::string& message);

  // On a terminal, replaces the progress bar with the notes and the summary.
  void Finish(const std::vector<std::string>& notes);

  bool has_failures() const { return failed_ > 0; }
  bool is_terminal() const { return is_terminal_; }

 private:
  void Say(absl::string_view kind, absl::string_view message);
  void ClearProgress();
  void DrawProgress();

  const Plan& plan_;
  const bool prints_json_;
  Manifest* const manifest_;
  const bool is_terminal_;
  const Clock::time_point start_ = Clock::now();

  std::mutex mutex_;
  size_t ended_ = 0;
  size_t failed_ = 0;
  // A fault that all variants share is printed once: these are the inputs and their messages.
  std::set<std::pair<std::string, std::string>> said_;
  size_t unsaid_failures_ = 0;
  // How many outputs could not be written, by cause.
  std::map<std::string, size_t> unwritten_;
  std::set<std::string> warned_;
  size_t cached_ = 0;
  uint64_t input_bytes_ = 0;
  uint64_t output_bytes_ = 0;
  bool shows_progress_ = false;
  Clock::time_point next_draw_;
};

}  // namespace foldry::cli
