// Every Prometheus metric of the service. Labels come from fixed sets, never from a client.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "foldry/v1/service.pb.h"
#include "service/metrics/tier_stats.h"

namespace prometheus {
class Collectable;
}

namespace foldry::metrics {

enum class Counter : uint8_t {
  kCompiles,
  kToolRuns,
  kSharedCompiles,
  kSourceBytes,
  kResultBytes,
  kSavedSeconds,
  kVerifiedHits,
  kMismatches,
  kWorkersCrashed,
  kWorkersTimedOut,
  kWorkersOutOfMemory,
  kWorkersCancelled,
  kCallsUnauthenticated,
  kCallsOverloaded,
  kCallsStalled,
  kAcceptFailures,
  kCount,
};

enum class Gauge : uint8_t {
  kWorkers,
  kBusyWorkers,
  kQueueDepth,
  kQueueBytes,
  kCalls,
  kUnsentBytes,
  kMemoryBudget,
  kResidentBytes,
  kOpenFiles,
  kMaxFiles,
  kReloadFailing,
  kCount,
};

// Thread-safe.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  void Add(Counter counter, double amount = 1);
  double Get(Counter counter) const;
  void Set(Gauge gauge, double value);

  void JobEnded(absl::StatusCode code, v1::Tier tier, double seconds);
  uint64_t Jobs() const;
  uint64_t FailedJobs() const;
  void Compiled(double seconds);

  void Lookup(Tier tier, bool hit, double seconds);
  uint64_t Lookups(Tier tier, bool hit) const;
  void SetTier(const TierStats& stats);

  void SetBuild(const std::string& version, const std::string& build_id);

  // For Expose. `refresh` runs before each scrape, one at a time, until StopRefreshing.
  std::shared_ptr<prometheus::Collectable> Series(std::function<void()> refresh);
  void StopRefreshing();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace foldry::metrics
