// A set of dense indices that gives back the lowest first.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "core/base/plain_vector.h"

namespace foldry {

class IndexQueue {
 public:
  IndexQueue(uint32_t limit, Arena& arena)
      : words_(limit / 64 + 1, arena), summary_(words_.size() / 64 + 1, arena) {}

  void Add(uint32_t index) { AddBits(index / 64, uint64_t{1} << (index % 64)); }

  void AddRange(uint32_t first, uint32_t limit) {
    while (first < limit) {
      const uint32_t count = std::min(limit - first, 64 - first % 64);
      AddBits(first / 64, (~uint64_t{0} >> (64 - count)) << (first % 64));
      first += count;
    }
  }

  // Returns false if the set is empty.
  bool Take(uint32_t& index) {
    while (words_[lowest_] == 0) {
      size_t group = lowest_ / 64;
      summary_[group] &= ~(uint64_t{1} << (lowest_ % 64));
      while (summary_[group] == 0) {
        if (++group == summary_.size()) return false;
      }
      lowest_ = group * 64 + std::countr_zero(summary_[group]);
    }
    uint64_t& word = words_[lowest_];
    index = lowest_ * 64 + std::countr_zero(word);
    word &= word - 1;
    return true;
  }

 private:
  void AddBits(size_t word, uint64_t bits) {
    words_[word] |= bits;
    summary_[word / 64] |= uint64_t{1} << (word % 64);
    lowest_ = std::min(lowest_, word);
  }

  PlainVector<uint64_t> words_;
  PlainVector<uint64_t> summary_;  // a bit for each word that may hold something
  size_t lowest_ = 0;              // no word below it does
};

}  // namespace foldry
