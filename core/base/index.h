// Typed 32-bit indices, and the dense tables that they index.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <utility>

#include "core/base/plain_vector.h"

namespace foldry {

// An index of one kind, which `Tag` names. It converts to and from a plain number, since a module
// stores it as an untyped word, but an index of one kind never converts to one of another.
template <typename Tag>
class Index {
 public:
  constexpr Index() = default;
  constexpr Index(uint32_t number) : number_(number) {}
  template <typename Other>
  Index(Index<Other>) = delete;

  constexpr operator uint32_t() const { return number_; }
  constexpr Index& operator++() {
    ++number_;
    return *this;
  }

  constexpr Index operator++(int) { return number_++; }
  constexpr Index operator--(int) { return number_--; }
  constexpr Index& operator+=(uint32_t count) {
    number_ += count;
    return *this;
  }

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, Index index) {
    return Hash::combine(std::move(hash), index.number_);
  }

 private:
  uint32_t number_ = 0;
};

// A vector that only `Key` indexes, for keys that have been checked where they were read.
template <typename Key, typename Value>
class IndexedVector : public PlainVector<Value> {
 public:
  using PlainVector<Value>::PlainVector;

  Value& operator[](Key key) { return PlainVector<Value>::operator[](key); }
  const Value& operator[](Key key) const { return PlainVector<Value>::operator[](key); }
};

// The same, with a check of the key in every build.
template <typename Key, typename Value>
class Table : public PlainVector<Value> {
 public:
  using PlainVector<Value>::PlainVector;

  Value& operator[](Key key) { return this->data()[Checked(key)]; }
  const Value& operator[](Key key) const { return this->data()[Checked(key)]; }

  // Adds zeroed values until there are `size`.
  void GrowTo(size_t size) {
    if (size > this->size()) this->ExtendWithZeros(size - this->size());
  }

 private:
  size_t Checked(Key key) const {
    const size_t position = static_cast<uint32_t>(key);
    if (position >= this->size()) [[unlikely]] {
      throw std::out_of_range("an id lies outside its table");
    }
    return position;
  }
};

}  // namespace foldry
