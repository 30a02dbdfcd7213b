// While its caches fill, a server spends more on page faults than on anything else.
#pragma once

#include <sys/mman.h>

#include <atomic>
#include <cstdint>

namespace foldry::jobs {

// Asks for huge pages just above a block that this thread has allocated, where its heap will grow.
// It is only advice, and changes no byte, whatever is there.
inline void PreferHugePagesAbove(const void* block) {
  constexpr uintptr_t kHugePage = uintptr_t{2} << 20;
  static std::atomic<uintptr_t> highest = 0;
  const uintptr_t advised = highest;
  const uintptr_t next = (reinterpret_cast<uintptr_t>(block) | (kHugePage - 1)) + 1;
  // A heap grows upwards, and a block from a gap further down says nothing new.
  if (next <= advised && advised - next < 32 * kHugePage) return;
  highest = next;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  madvise(reinterpret_cast<void*>(next), 4 * kHugePage, MADV_HUGEPAGE);
}

}  // namespace foldry::jobs
