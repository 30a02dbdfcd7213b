#include "service/cache/memory.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace foldry::cache {
namespace {

// A list node, a table slot, a string and its control block: many small values must fill it too.
constexpr uint64_t kBookkeepingBytes = 192;

// An eviction spares at most this many entries, which bounds the time for which it holds the lock.
constexpr int kMostSpared = 4096;

// Entries leave oldest first, but one that has been hit goes round again. So a hit only sets a flag
// in the slot that it has just read, where moving up a list would miss the processor's cache
// thrice. There is one lock. Shards would split the quota, and so refuse large values.
class MemoryStore final : public Store {
 public:
  MemoryStore(uint64_t capacity, Appraise appraise)
      : appraise_(appraise), stats_{.tier = Tier::kMemory, .capacity = capacity} {}

  std::optional<Hit> Get(const Digest& key) override {
    const std::lock_guard lock(mutex_);
    return HitOf(Find(key));
  }

  // Each step is taken for all keys, so that their waits for memory overlap.
  std::vector<std::optional<Hit>> GetMany(absl::Span<const Digest> keys) override {
    std::vector<const Entry*> found(keys.size());
    std::vector<std::optional<Hit>> hits(keys.size());
    const std::lock_guard lock(mutex_);
    for (const Digest& key : keys) entries_.prefetch(key);
    std::transform(keys.begin(), keys.end(), found.begin(),
                   [this](const Digest& key) { return Find(key); });
    std::transform(found.begin(), found.end(), hits.begin(), HitOf);
    return hits;
  }

  void GetEach(absl::Span<const Digest> keys, Found found) override {
    for (size_t i = 0; i < keys.size(); ++i) {
      if (std::optional<Hit> hit = Get(keys[i])) found(i, *std::move(hit));
    }
  }

  void Put(const Digest& key, Value value) override {
    const uint64_t cost = Cost(value);
    const float worth = appraise_ != nullptr ? appraise_(*value) : 0;
    // Values are freed after the lock is released.
    std::vector<Value> removed;
    const std::lock_guard lock(mutex_);
    if (const auto found = entries_.find(key); found != entries_.end()) Remove(found, removed);
    if (cost > stats_.capacity) {
      ++stats_.dropped_writes;
      return;
    }
    for (int spared = 0; stats_.bytes + cost > stats_.capacity;) {
      const auto oldest = entries_.find(oldest_first_.front());
      if (std::exchange(oldest->second.was_hit, false) && ++spared <= kMostSpared) {
        oldest_first_.splice(oldest_first_.end(), oldest_first_, oldest_first_.begin());
      } else {
        Remove(oldest, removed);
        ++stats_.evictions;
      }
    }
    entries_.emplace(
        key, Entry{std::move(value), oldest_first_.insert(oldest_first_.end(), key), worth});
    stats_.bytes += cost;
    ++stats_.entries;
    ++stats_.writes;
  }

  std::vector<TierStats> Stats() const override {
    const std::lock_guard lock(mutex_);
    return {stats_};
  }

 private:
  struct Entry {
    Value value;
    std::list<Digest>::iterator place;
    float worth = 0;
    bool was_hit = false;
  };
  using Entries = absl::flat_hash_map<Digest, Entry>;

  static uint64_t Cost(const Value& value) { return value->capacity() + kBookkeepingBytes; }

  const Entry* Find(const Digest& key) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    found->second.was_hit = true;
    // Its count of references lies just before it.
    __builtin_prefetch(reinterpret_cast<const char*>(found->second.value.get()) - sizeof(void*));
    return &found->second;
  }

  static std::optional<Hit> HitOf(const Entry* entry) {
    if (entry == nullptr) return std::nullopt;
    return Hit{entry->value, Tier::kMemory, entry->worth};
  }

  void Remove(Entries::iterator entry, std::vector<Value>& removed) {
    stats_.bytes -= Cost(entry->second.value);
    --stats_.entries;
    removed.push_back(std::move(entry->second.value));
    oldest_first_.erase(entry->second.place);
    entries_.erase(entry);
  }

  const Appraise appraise_;
  mutable std::mutex mutex_;
  Entries entries_;
  std::list<Digest> oldest_first_;
  TierStats stats_;
};

}  // namespace

std::shared_ptr<Store> NewMemoryStore(uint64_t capacity_bytes, Appraise appraise) {
  return std::make_shared<MemoryStore>(capacity_bytes, appraise);
}

}  // namespace foldry::cache
