// Runs jobs without a server, through the same scheduler, pool and disk cache.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "service/client/feed.h"
#include "service/client/options.h"
#include "service/jobs/scheduler.h"

namespace foldry::client {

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
