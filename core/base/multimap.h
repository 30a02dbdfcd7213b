// Lists of values under dense keys, all in one array.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "core/base/plain_vector.h"

namespace foldry {

template <typename Value>
class DenseMultimap {
 public:
  void Reset(size_t keys, size_t expected_values, Arena& arena) {
    heads_.clear();
    heads_.reserve(keys + keys / 4 + 16, arena);
    heads_.ExtendWithZeros(keys);
    nodes_.clear();
    nodes_.reserve(expected_values + 1, arena);
    nodes_.push_back({});
  }

  void AddKey() { heads_.push_back(0); }

  void Add(uint32_t key, Value value) {
    nodes_.push_back({value, std::exchange(heads_[key], nodes_.size())});
  }

  template <typename Key, size_t kCount>
  void AddToEach(const std::array<Key, kCount>& keys, Value value) {
    uint32_t place = nodes_.size();
    Node* node = nodes_.Extend(keys.size());
    for (const uint32_t key : keys) *node++ = {value, std::exchange(heads_[key], place++)};
  }

  bool Has(uint32_t key) const { return heads_[key] != 0; }
  // The key must have a value.
  const Value& Newest(uint32_t key) const { return nodes_[heads_[key]].value; }

  // Newest first. Values that `visit` adds are not visited.
  template <typename Visit>
  void ForEach(uint32_t key, Visit visit) const {
    for (uint32_t node = heads_[key]; node != 0; node = nodes_[node].next) {
      visit(Value{nodes_[node].value});
    }
  }

 private:
  struct Node {
    Value value;
    uint32_t next;
  };

  PlainVector<uint32_t> heads_;
  PlainVector<Node> nodes_;
};

}  // namespace foldry
