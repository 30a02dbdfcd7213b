// The counts of a tier behind memory.
#pragma once

#include <cstdint>
#include <mutex>

#include "service/cache/store.h"

namespace foldry::cache {

// Thread-safe.
class Tally {
 public:
  explicit Tally(Tier tier, uint64_t capacity = 0) : stats_{.tier = tier, .capacity = capacity} {}

  void Add(uint64_t TierStats::*counter, uint64_t amount = 1) {
    const std::lock_guard lock(mutex_);
    stats_.*counter += amount;
  }

  void AddWrites(uint64_t kept, uint64_t dropped) {
    const std::lock_guard lock(mutex_);
    stats_.writes += kept;
    stats_.dropped_writes += dropped;
    dropped_in_a_row_ = kept > 0 ? 0 : dropped_in_a_row_ + dropped;
  }

  // A fault has ended, and the writes that it cost say nothing of the tier any more.
  void NoteRecovery() {
    const std::lock_guard lock(mutex_);
    dropped_in_a_row_ = 0;
  }

  void SetContents(uint64_t entries, uint64_t bytes) {
    const std::lock_guard lock(mutex_);
    stats_.entries = entries;
    stats_.bytes = bytes;
  }

  // A tier that drops every write is unhealthy even if nothing fails, as under too low a limit.
  TierStats Stats(bool is_failing) const {
    const std::lock_guard lock(mutex_);
    TierStats stats = stats_;
    stats.healthy = !is_failing && dropped_in_a_row_ < kDropsThatAreAFault;
    return stats;
  }

 private:
  static constexpr uint64_t kDropsThatAreAFault = 32;

  mutable std::mutex mutex_;
  TierStats stats_;
  uint64_t dropped_in_a_row_ = 0;
};

}  // namespace foldry::cache
