// A hash table keyed by the words of a text. Most are short, so they are hashed and compared as two
// integers, where a table of string views would make two calls.
#pragma once

#include <cstdint>
#include <cstring>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"

namespace foldry::graph {

class WordKey {
 public:
  WordKey(absl::string_view word) : word_(word) {
    if (word.size() >= 8) {
      LoadEnds<uint64_t>();
    } else if (word.size() >= 4) {
      LoadEnds<uint32_t>();
    } else if (word.size() >= 2) {
      LoadEnds<uint16_t>();
    } else if (!word.empty()) {
      LoadEnds<uint8_t>();
    }
  }

  bool operator==(const WordKey& other) const {
    return head_ == other.head_ && tail_ == other.tail_ && word_.size() == other.word_.size() &&
           (is_short() || word_ == other.word_);
  }
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const WordKey& key) {
    if (!key.is_short()) return Hash::combine(std::move(hash), key.word_);
    return Hash::combine(std::move(hash), key.head_, key.tail_);
  }

 private:
  // Its two ends, which may overlap, then hold all of it.
  bool is_short() const { return word_.size() <= 2 * sizeof head_; }

  template <typename Integer>
  void LoadEnds() {
    Integer head = 0, tail = 0;
    std::memcpy(&head, word_.data(), sizeof head);
    std::memcpy(&tail, word_.data() + word_.size() - sizeof tail, sizeof tail);
    head_ = head;
    tail_ = tail;
  }

  absl::string_view word_;
  uint64_t head_ = 0;
  uint64_t tail_ = 0;
};

template <typename Value>
using WordMap = absl::flat_hash_map<WordKey, Value>;

}  // namespace foldry::graph
