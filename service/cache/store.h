// The one interface of every cache tier and decorator.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "service/cache/digest.h"

namespace foldry::cache {

// Never null, and never changed: tiers, write queues and readers all share one copy.
using Value = std::shared_ptr<const std::string>;

enum class Tier : uint8_t { kMemory, kDisk, kShared };

struct Hit {
  Value value;
  Tier tier;
  // Of a memory hit; see memory.h.
  double worth = 0;
};

// The state of one tier. Counts run from the start of this process.
struct TierStats {
  Tier tier;
  // What the tier holds, and its quota. All are 0 for the shared tier, which Redis manages.
  uint64_t entries = 0;
  uint64_t bytes = 0;
  uint64_t capacity = 0;
  uint64_t evictions = 0;
  // Entries that failed their checksum, and cache files that had to be replaced.
  uint64_t damaged = 0;
  // Reads and writes that failed.
  uint64_t errors = 0;
  // Values that were not kept: too large, or put while the tier was failing or behind.
  uint64_t dropped_writes = 0;
  // False while the disk is full or unusable, or Redis is being left alone after failures.
  bool healthy = true;
};

// Takes a line for the log, from any thread, when a tier starts or stops failing. May be empty.
using Warn = std::function<void(absl::string_view message)>;

// Thread-safe. A tier that fails reads as a miss and drops writes: a cache never fails a job.
class Store {
 public:
  // Flushes.
  virtual ~Store() = default;

  // Blocks for a bounded time on every tier but memory.
  virtual std::optional<Hit> Get(const Digest& key) = 0;

  // One answer a key, in order. It costs Redis one round trip and the disk one transaction.
  virtual std::vector<std::optional<Hit>> GetMany(absl::Span<const Digest> keys);

  // Adds or replaces an entry. It never waits for a disk or a network, on any tier.
  virtual void Put(const Digest& key, Value value) = 0;

  // Returns once every earlier Put has been written or given up.
  virtual void Flush() {}

  // One element a tier, fastest first. It does not block.
  virtual std::vector<TierStats> Stats() const = 0;
};

}  // namespace foldry::cache
