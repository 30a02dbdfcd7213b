// Runs jobs without a server, through the same scheduler, pool and disk cache.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "service/client/feed.h"
#include "service/client/options.h"
#include "service/jobs/scheduler.h"

namespace foldry::client {

// The settings of a scheduler that is no server's, with the disk cache and the bucket open if
// `uses_cache`. If the folder cannot be used, `warning` says so.
jobs::Config LocalConfig(const Options& options, bool uses_cache, std::string& warning);

// All of the options' tools, by name.
std::map<std::string, std::string> ToolPaths(const LocalOptions& options);

class Local {
 public:
  // `options` must outlive it.
  explicit Local(const Options& options) : options_(options) {}

  absl::Status Run(Feed& feed);
  absl::StatusOr<v1::GetStatsResponse> Stats();

 private:
  // A batch that uses no cache opens none, and hashes nothing.
  absl::StatusOr<jobs::Scheduler*> SchedulerFor(bool uses_cache);

  const Options& options_;
  metrics::Metrics metrics_;
  std::unique_ptr<jobs::Scheduler> cached_;
  std::unique_ptr<jobs::Scheduler> uncached_;
};

}  // namespace foldry::client
