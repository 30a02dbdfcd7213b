// The engine's vector of plain values. Unlike std::vector it can grow without clearing what it
// adds, and its size is a field and not a difference of pointers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

#include "core/base/arena.h"

namespace foldry {

template <typename Value>
class PlainVector {
  static_assert(std::is_trivially_copyable_v<Value>);

 public:
  using value_type = Value;

  PlainVector() = default;
  // Every byte is zero, which must be the values' default.
  explicit PlainVector(size_t size) {
    reserve(size);
    ExtendWithZeros(size);
  }
  PlainVector(size_t size, Arena& arena) {
    reserve(size, arena);
    ExtendWithZeros(size);
  }
  PlainVector(PlainVector&& other) noexcept { *this = std::move(other); }
  PlainVector& operator=(PlainVector&& other) noexcept {
    std::swap(values_, other.values_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
    std::swap(is_borrowed_, other.is_borrowed_);
    return *this;
  }
  ~PlainVector() { Release(); }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  // How many more it can take without moving.
  size_t spare() const { return capacity_ - size_; }
  Value* data() { return values_; }
  const Value* data() const { return values_; }
  Value* begin() { return values_; }
  Value* end() { return values_ + size_; }
  const Value* begin() const { return values_; }
  const Value* end() const { return values_ + size_; }
  // Through a span, which checks the index where the standard library's assertions are on.
  Value& operator[](size_t index) { return std::span(values_, size_)[index]; }
  const Value& operator[](size_t index) const { return std::span(values_, size_)[index]; }
  Value& back() { return (*this)[size_ - 1]; }

  void reserve(size_t capacity) {
    if (capacity > capacity_) Move(capacity);
  }
  // For a small module, allocating its many tables one by one would be a fifth of the work. So a
  // vector may start in an arena, which must outlive it. A large one does not.
  void reserve(size_t capacity, Arena& arena) {
    if (capacity * sizeof(Value) > kMostBorrowedBytes || values_ != nullptr)
      return reserve(capacity);
    values_ = arena.Allocate<Value>(capacity);
    capacity_ = capacity;
    is_borrowed_ = true;
  }
  void MakeRoom(size_t count) {
    if (size_ + count > capacity_) [[unlikely]] {
      Move(2 * (size_ + count));
    }
  }

  // Adds `count` values that the caller must set, and returns the first.
  Value* Extend(size_t count) {
    MakeRoom(count);
    return ExtendInRoom(count);
  }
  // The same after MakeRoom.
  Value* ExtendInRoom(size_t count) { return values_ + std::exchange(size_, size_ + count); }
  // For values whose default is all zeros, which a loop would store more slowly.
  void ExtendWithZeros(size_t count) {
    if (count != 0) std::memset(static_cast<void*>(Extend(count)), 0, count * sizeof(Value));
  }
  // Builds a struct in place. One that is built apart and then copied stalls the processor, which
  // cannot load at once what it has just stored in pieces.
  template <typename... Fields>
  Value& emplace_back(Fields... fields) {
    return *new (Extend(1)) Value{fields...};
  }
  // If what these two add is this vector's own, there must be room.
  void push_back(const Value& value) { *Extend(1) = value; }
  void Append(std::span<const Value> values) {
    std::copy(values.begin(), values.end(), Extend(values.size()));
  }
  void Append(std::initializer_list<Value> values) { Append(std::span(values)); }

  void pop_back() { --size_; }
  void clear() { size_ = 0; }
  void resize(size_t size, Value value = {}) {
    if (const size_t old_size = size_; size > old_size) {
      std::fill_n(Extend(size - old_size), size - old_size, value);
    }
    size_ = size;
  }

 private:
  static constexpr size_t kMostBorrowedBytes = 8192;

  [[gnu::noinline]] void Move(size_t capacity) {
    Value* const moved = std::allocator<Value>().allocate(capacity);
    std::copy_n(values_, size_, moved);
    Release();
    values_ = moved;
    capacity_ = capacity;
    is_borrowed_ = false;
  }

  void Release() {
    if (values_ != nullptr && !is_borrowed_) std::allocator<Value>().deallocate(values_, capacity_);
  }

  Value* values_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
  bool is_borrowed_ = false;
};

}  // namespace foldry
