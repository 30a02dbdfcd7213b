// The one interface of every cache tier and decorator.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "service/cache/digest.h"
#include "service/metrics/tier_stats.h"

namespace foldry::cache {

// Never null, and never changed: tiers, write queues and readers all share one copy.
using Value = std::shared_ptr<const std::string>;

using metrics::Tier;
using metrics::TierStats;

struct Hit {
  Value value;
  Tier tier;
  // Of a memory hit; see memory.h.
  double worth = 0;
};

// Takes a line for the log, from any thread, when a tier starts or stops failing. May be empty.
using Warn = std::function<void(absl::string_view message)>;

// Thread-safe. A tier that fails reads as a miss and drops writes: a cache never fails a job.
class Store {
 public:
  // Flushes.
  virtual ~Store() = default;

  using Found = absl::FunctionRef<void(size_t index, Hit hit)>;

  // Passes on each hit as it arrives, in any order and on this thread, so that a lookup never holds
  // all of its values at once. It blocks for a bounded time on every tier but memory.
  virtual void GetEach(absl::Span<const Digest> keys, Found found) = 0;

  // The same for one key, and with one answer a key, in order.
  virtual std::optional<Hit> Get(const Digest& key);
  virtual std::vector<std::optional<Hit>> GetMany(absl::Span<const Digest> keys);

  // Adds or replaces an entry. It waits for no disk or network; bucket.h has the one exception.
  virtual void Put(const Digest& key, Value value) = 0;

  // Returns once every earlier Put has been written or given up.
  virtual void Flush() {}

  // One element a tier, fastest first. It does not block.
  virtual std::vector<TierStats> Stats() const = 0;
};

}  // namespace foldry::cache
