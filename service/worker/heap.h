// The settings of malloc that the compiler runs under, in a worker and in the benchmarks.
#pragma once

#include <malloc.h>

namespace foldry::worker {

// Passes and jobs reuse the heap, where by default each would map it and fault it in again. These
// are the limits that glibc would itself adapt up to.
inline void KeepHeapForReuse() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

}  // namespace foldry::worker
