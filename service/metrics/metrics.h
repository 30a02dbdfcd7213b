// Every Prometheus metric of the service. Labels come from fixed sets, never from a client.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "foldry/v1/service.pb.h"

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
  kCount,
};

// What a cache tier says of itself. Counts are totals.
struct TierState {
  uint64_t entries = 0;
  uint64_t bytes = 0;
  uint64_t capacity = 0;
  uint64_t evictions = 0;
  uint64_t damaged = 0;
  uint64_t errors = 0;
  uint64_t dropped_writes = 0;
  bool healthy = true;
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

  // `tier` is one of the three caches.
  void Lookup(v1::Tier tier, bool hit, double seconds);
  uint64_t Lookups(v1::Tier tier, bool hit) const;
  void SetTier(v1::Tier tier, const TierState& state);

  void SetBuild(const std::string& version, const std::string& build_id);

  // For Expose. `refresh` runs before each scrape, one at a time, until StopRefreshing.
  std::shared_ptr<prometheus::Collectable> Series(std::function<void()> refresh);
  void StopRefreshing();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace foldry::metrics
