// Memory for many small objects that are all freed at once, without their destructors.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

#include "absl/strings/string_view.h"

namespace foldry {

// What it hands out never moves, even when the arena does.
class Arena {
 public:
  explicit Arena(size_t expected_bytes) : next_size_(expected_bytes) {}
  Arena(Arena&& other) noexcept : Arena(0) { *this = std::move(other); }
  Arena& operator=(Arena&& other) noexcept {
    std::swap(newest_, other.newest_);
    std::swap(next_, other.next_);
    std::swap(left_, other.left_);
    std::swap(next_size_, other.next_size_);
    return *this;
  }
  ~Arena() {
    while (newest_ != nullptr) ::operator delete(std::exchange(newest_, newest_->earlier));
  }

  // Room for `count` objects, which the caller must set.
  template <typename Object>
  Object* Allocate(size_t count = 1) {
    static_assert(std::is_trivially_destructible_v<Object> && alignof(Object) <= kMostAlignment);
    const size_t bytes = count * sizeof(Object);
    if (bytes + kMostAlignment > left_) [[unlikely]] {
      AddChunk(bytes + kMostAlignment);
    }
    const size_t padding = (0 - reinterpret_cast<uintptr_t>(next_)) % alignof(Object);
    std::byte* const start = next_ + padding;
    next_ = start + bytes;
    left_ -= padding + bytes;
    return reinterpret_cast<Object*>(start);
  }

  template <typename Object>
  const Object* Copy(std::span<const Object> objects) {
    Object* const copy = Allocate<Object>(objects.size());
    std::uninitialized_copy(objects.begin(), objects.end(), copy);
    return copy;
  }

  // With a zero at its end.
  const char* CopyText(absl::string_view text) {
    char* const copy = Allocate<char>(text.size() + 1);
    *std::copy(text.begin(), text.end(), copy) = '\0';
    return copy;
  }

 private:
  static constexpr size_t kMostAlignment = 16;

  // Its memory follows it.
  struct Chunk {
    Chunk* earlier;
  };

  [[gnu::noinline]] void AddChunk(size_t least_bytes) {
    const size_t size = std::max(next_size_, least_bytes);
    newest_ = new (::operator new(sizeof(Chunk) + size)) Chunk{newest_};
    next_ = reinterpret_cast<std::byte*>(newest_ + 1);
    left_ = size;
    next_size_ = size + size / 2;
  }

  Chunk* newest_ = nullptr;
  std::byte* next_ = nullptr;
  size_t left_ = 0;
  size_t next_size_;
};

}  // namespace foldry
