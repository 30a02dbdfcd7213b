// What a cache tier says of itself.
#pragma once

#include <cstdint>

namespace foldry::metrics {

// Fastest first. kShared is Redis, under the name that its metrics have.
enum class Tier : uint8_t { kMemory, kDisk, kShared, kBucket };

// Counts run from the start of this process.
struct TierStats {
  Tier tier;
  // What the tier holds, and its quota. All are 0 across a network, where the store manages them.
  uint64_t entries = 0;
  uint64_t bytes = 0;
  uint64_t capacity = 0;
  uint64_t evictions = 0;
  // Entries that failed their checksum, and cache files that had to be replaced.
  uint64_t damaged = 0;
  // Reads and writes that failed.
  uint64_t errors = 0;
  // Values that were kept.
  uint64_t writes = 0;
  // Values that were not kept: too large, or put while the tier was failing or behind.
  uint64_t dropped_writes = 0;
  // False while the tier cannot be read, or keeps nothing that is put.
  bool healthy = true;
};

}  // namespace foldry::metrics
