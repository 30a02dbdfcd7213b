#include "core/base/blocks.h"

#include <algorithm>
#include <array>
#include <bit>
#include <new>
#include <utility>

#include "absl/base/config.h"

namespace foldry {
namespace {

// Sizes rise in four steps from each power of two to the next.
constexpr int kStepBits = 2;
constexpr size_t kSmallest = 64;
constexpr size_t kLargestKept = size_t{256} << 10;

#ifdef ABSL_HAVE_ADDRESS_SANITIZER
constexpr size_t kMostKeptBytes = 0;  // The sanitizer must see each block freed.
#else
constexpr size_t kMostKeptBytes = size_t{2} << 20;
#endif

constexpr int StepShift(size_t size) { return std::bit_width(size) - 1 - kStepBits; }

constexpr size_t ShelfOf(size_t size) {
  return (StepShift(size) << kStepBits) + (size >> StepShift(size));
}

class Shelves {
 public:
  ~Shelves() { Empty(); }

  void* Take(size_t size) {
    Kept*& first = first_[ShelfOf(size)];
    if (first == nullptr) return operator new(size);
    bytes_ -= size;
    return std::exchange(first, first->next);
  }

  void Keep(void* block, size_t size) {
    Kept*& first = first_[ShelfOf(size)];
    first = new (block) Kept{first};
    bytes_ += size;
    // Sizes that are no longer asked for would otherwise stay for ever.
    if (bytes_ > kMostKeptBytes) Empty();
  }

 private:
  struct Kept {
    Kept* next;
  };

  void Empty() {
    for (Kept*& first : first_) {
      while (first != nullptr) operator delete(std::exchange(first, first->next));
    }
    bytes_ = 0;
  }

  std::array<Kept*, ShelfOf(kLargestKept) + 1> first_{};
  size_t bytes_ = 0;
};

thread_local Shelves shelves;

size_t RoundUp(size_t bytes) {
  bytes = std::max(bytes, kSmallest);
  const size_t step = size_t{1} << StepShift(bytes);
  return (bytes + step - 1) & (0 - step);
}

}  // namespace

void* TakeBlock(size_t bytes) {
  return bytes > kLargestKept ? operator new(bytes) : shelves.Take(RoundUp(bytes));
}

void ReturnBlock(void* block, size_t bytes) {
  if (bytes > kLargestKept) return operator delete(block);
  shelves.Keep(block, RoundUp(bytes));
}

}  // namespace foldry
