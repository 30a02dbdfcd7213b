// Stores made of other stores. A server keeps both its memory store, which a reaction may ask, and
// the whole stack, which a thread that may block asks after a miss:
//
//   memory = Metered(NewMemoryStore(size), meter);
//   all = Tiered({memory, Metered(disk, meter), Metered(redis, meter)});
//
// To count that miss once, ask Tiered({disk, redis}) in place of `all`, and Put a hit in memory.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <vector>

#include "service/cache/store.h"

namespace foldry::cache {

// Asks the tiers in order, and copies a hit into those before it. Put goes to all. With no tiers,
// every lookup misses.
std::shared_ptr<Store> Tiered(std::vector<std::shared_ptr<Store>> fastest_first);

// Told of each lookup and write, on the caller's thread.
class Meter {
 public:
  virtual ~Meter() = default;
  // `bytes` is 0 for a miss.
  virtual void Lookup(Tier tier, bool hit, size_t bytes, std::chrono::nanoseconds took) = 0;
  virtual void Write(Tier tier, size_t bytes) = 0;
};

// `tier` is a store of one tier.
std::shared_ptr<Store> Metered(std::shared_ptr<Store> tier, std::shared_ptr<Meter> meter);

}  // namespace foldry::cache
