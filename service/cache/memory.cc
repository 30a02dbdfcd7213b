#include "service/cache/memory.h"

#include <iterator>
#include <list>
#include <mutex>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace foldry::cache {
namespace {

// A list node, a table slot, a string and its control block: many small values must fill it too.
constexpr uint64_t kBookkeepingBytes = 192;

// One lock, held for a probe and a splice. Shards would split the quota, and so refuse large
// values.
class MemoryStore final : public Store {
 public:
  explicit MemoryStore(uint64_t capacity) : stats_{.tier = Tier::kMemory, .capacity = capacity} {}

  std::optional<Hit> Get(const Digest& key) override {
    const std::lock_guard lock(mutex_);
    const auto found = index_.find(key);
    if (found == index_.end()) return std::nullopt;
    recent_first_.splice(recent_first_.begin(), recent_first_, found->second);
    return Hit{found->second->value, Tier::kMemory};
  }

  void Put(const Digest& key, Value value) override {
    const uint64_t cost = Cost(value);
    // Nodes are allocated before the lock is taken, and freed after it is released.
    Entries added;
    Entries removed;
    added.push_back({key, std::move(value)});

    const std::lock_guard lock(mutex_);
    if (const auto found = index_.find(key); found != index_.end()) Remove(found->second, removed);
    if (cost > stats_.capacity) {
      ++stats_.dropped_writes;
      return;
    }
    while (stats_.bytes + cost > stats_.capacity) {
      Remove(std::prev(recent_first_.end()), removed);
      ++stats_.evictions;
    }
    recent_first_.splice(recent_first_.begin(), added);
    index_.emplace(key, recent_first_.begin());
    stats_.bytes += cost;
    ++stats_.entries;
  }

  std::vector<TierStats> Stats() const override {
    const std::lock_guard lock(mutex_);
    return {stats_};
  }

 private:
  struct Entry {
    Digest key;
    Value value;
  };
  using Entries = std::list<Entry>;

  static uint64_t Cost(const Value& value) { return value->capacity() + kBookkeepingBytes; }

  void Remove(Entries::iterator entry, Entries& removed) {
    stats_.bytes -= Cost(entry->value);
    --stats_.entries;
    index_.erase(entry->key);
    removed.splice(removed.end(), recent_first_, entry);
  }

  mutable std::mutex mutex_;
  Entries recent_first_;
  absl::flat_hash_map<Digest, Entries::iterator> index_;
  TierStats stats_;
};

}  // namespace

std::shared_ptr<Store> NewMemoryStore(uint64_t capacity_bytes) {
  return std::make_shared<MemoryStore>(capacity_bytes);
}

}  // namespace foldry::cache
