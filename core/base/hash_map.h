// Hash tables that only grow. Unlike Abseil's they stay intact when an allocation fails, which the
// engine needs in order to report that to its host.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/hash/hash.h"
#include "core/base/plain_vector.h"

namespace foldry {

// Adding an entry may move the others.
template <typename Key, typename Value>
class HashMap {
 public:
  using Entry = std::pair<Key, Value>;

  size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }
  // In the order in which they were added.
  const Entry* begin() const { return entries_.data(); }
  const Entry* end() const { return entries_.data() + entries_.size(); }

  // Null if there is none.
  const Value* Find(const Key& key) const {
    const uint32_t number = empty() ? 0 : slots_[SlotOf(key)];
    return number != 0 ? &entries_[number - 1].second : nullptr;
  }
  bool contains(const Key& key) const { return Find(key) != nullptr; }

  // Returns the key's entry, and whether it is new and so has `value`.
  std::pair<Entry*, bool> try_emplace(Key key, Value value = {}) {
    if (2 * size() >= slots_.size()) Grow();
    uint32_t& number = slots_[SlotOf(key)];
    if (number != 0) return {&entries_[number - 1], false};
    entries_.emplace_back(std::move(key), std::move(value));
    number = size();
    return {&entries_.back(), true};
  }
  Value& operator[](Key key) { return try_emplace(std::move(key)).first->second; }

  void clear() { *this = {}; }

 private:
  static constexpr size_t kFirstSlots = 32;

  // The key's slot, or the free one that it would take.
  size_t SlotOf(const Key& key) const {
    for (size_t slot = absl::Hash<Key>()(key);; ++slot) {
      slot &= slots_.size() - 1;
      if (slots_[slot] == 0 || entries_[slots_[slot] - 1].first == key) return slot;
    }
  }

  [[gnu::noinline]] void Grow() {
    const size_t count = slots_.empty() ? kFirstSlots : 4 * slots_.size();
    entries_.reserve(count / 2);
    slots_ = PlainVector<uint32_t>(count);
    for (uint32_t i = 0; i < size(); ++i) slots_[SlotOf(entries_[i].first)] = i + 1;
  }

  std::vector<Entry> entries_;
  PlainVector<uint32_t> slots_;  // an entry's position plus 1, or 0
};

template <typename Key>
class HashSet {
 public:
  size_t size() const { return map_.size(); }
  bool empty() const { return map_.empty(); }
  bool contains(const Key& key) const { return map_.contains(key); }
  // Returns whether the key is new.
  bool insert(Key key) { return map_.try_emplace(std::move(key)).second; }
  void clear() { map_.clear(); }

 private:
  struct Nothing {};

  HashMap<Key, Nothing> map_;
};

}  // namespace foldry
