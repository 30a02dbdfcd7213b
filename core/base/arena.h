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

#include "absl/base/config.h"
#include "absl/strings/string_view.h"

#ifdef ABSL_HAVE_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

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
    if (bytes + kGap + kMostAlignment > left_) [[unlikely]] {
      AddChunk(bytes + kGap + kMostAlignment);
    }
    const size_t padding = kGap + (0 - reinterpret_cast<uintptr_t>(next_)) % alignof(Object);
    std::byte* const start = next_ + padding;
    next_ = start + bytes;
    left_ -= padding + bytes;
#ifdef ABSL_HAVE_ADDRESS_SANITIZER
    ASAN_UNPOISON_MEMORY_REGION(start, bytes);
#endif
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
  static constexpr size_t kMostAlignment = 64;
#ifdef ABSL_HAVE_ADDRESS_SANITIZER
  // Between objects, so that the sanitizer sees an overrun as it would on the heap.
  static constexpr size_t kGap = kMostAlignment;
#else
  static constexpr size_t kGap = 0;
#endif

  // Its memory follows it.
  struct Chunk {
    Chunk* earlier;
  };

  [[gnu::noinline]] void AddChunk(size_t least_bytes) {
    const size_t size = std::max(next_size_, least_bytes);
    newest_ = new (::operator new(sizeof(Chunk) + size)) Chunk{newest_};
    next_ = reinterpret_cast<std::byte*>(newest_ + 1);
    left_ = size;
#ifdef ABSL_HAVE_ADDRESS_SANITIZER
    ASAN_POISON_MEMORY_REGION(next_, size);
#endif
    next_size_ = size + size / 2;
  }

  Chunk* newest_ = nullptr;
  std::byte* next_ = nullptr;
  size_t left_ = 0;
  size_t next_size_;
};

}  // namespace foldry
