// Turns temporaries into arguments, so that a back end's kernels need not know of them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/graph/emit/legalize.h"
#include "core/graph/graph.h"

namespace foldry::graph {

// An i64 element of a buffer. It is never negative, but may be above kMaxTemporarySize.
struct SizeSource {
  uint32_t buffer, element;
};

// An argument that the caller does not pass. It must be zero when the first kernel touches it.
struct Temporary {
  uint32_t buffer;
  uint32_t size;  // in elements, unless it is computed
  std::optional<SizeSource> computed;
};

// Each becomes a dense argument of rank 1, at the slot that the signature gives it. For C, a new
// first kernel computes the sizes that are not constant, into one more temporary.
std::vector<Temporary> LowerTemporaries(Program& program, Target target);

}  // namespace foldry::graph
