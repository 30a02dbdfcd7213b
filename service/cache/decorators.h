// Stores made of other stores.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "service/cache/store.h"

namespace foldry::cache {

// Asks the tiers in order, and copies a hit into those before it. Put goes to all. With no tiers,
// every lookup misses.
std::shared_ptr<Store> Tiered(std::vector<std::shared_ptr<Store>> fastest_first);

// Told of each lookup, on the caller's thread.
using Meter = std::function<void(Tier tier, bool hit, std::chrono::nanoseconds took)>;

// `tier` is a store of one tier.
std::shared_ptr<Store> Metered(std::shared_ptr<Store> tier, Meter meter);

}  // namespace foldry::cache
