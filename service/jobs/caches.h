// The tiers that hold results, put together and metered.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "service/cache/store.h"
#include "service/jobs/job.h"
#include "service/metrics/metrics.h"

namespace foldry::jobs {

// Thread-safe.
class Caches {
 public:
  // `slow` are the tiers behind memory, fastest first.
  Caches(uint64_t memory_bytes, const std::vector<std::shared_ptr<cache::Store>>& slow,
         metrics::Metrics& metrics);

  bool has_slow_tiers() const { return has_slow_tiers_; }

  // These three never block. A peek is a second look for one job, and is not counted.
  std::optional<Answer> FromMemory(const Digest& key);
  std::optional<Answer> PeekMemory(const Digest& key);
  // Counts only the hits, since FromMemory will be asked for the others.
  std::vector<std::optional<Answer>> HitsInMemory(absl::Span<const Digest> keys);
  // These block for a bounded time, and copy hits into memory. The first holds one hit at a time.
  using Found = absl::FunctionRef<void(size_t index, Answer answer)>;
  void EachFromSlowTiers(absl::Span<const Digest> keys, Found found);
  std::vector<std::optional<Answer>> FromSlowTiers(absl::Span<const Digest> keys);

  // It blocks only for a bucket that was opened to be waited for.
  void Put(const Digest& key, const cache::Value& result);

  // Adds the tiers to a replica's statistics.
  void Describe(v1::GetStatsResponse& response) const;
  void RefreshMetrics() const;

 private:
  std::vector<cache::TierStats> Stats() const;

  metrics::Metrics& metrics_;
  std::shared_ptr<cache::Store> memory_;
  std::shared_ptr<cache::Store> metered_memory_;
  std::shared_ptr<cache::Store> slow_;
  bool has_slow_tiers_;
};

}  // namespace foldry::jobs
