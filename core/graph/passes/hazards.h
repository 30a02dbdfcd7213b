#pragma once

#include <cstdint>
#include <vector>

#include "core/graph/graph.h"

namespace foldry::graph {

struct Hazard {
  // The numbers are graph_signature.proto's.
  enum Kind : uint8_t { kReadAfterWrite = 1, kWriteAfterRead, kWriteAfterWrite };
  Kind kind;
  uint32_t buffer;
  uint32_t earlier, later;  // kernels
  bool operator==(const Hazard&) const = default;
};

// For each argument and temporary, pairs each kernel with the latest one that writes it and with
// those that read it since. The other orderings follow from these, so the list grows only in step
// with the graph. It looks at no index: Fuse decides whether a hazard is harmless.
std::vector<Hazard> FindHazards(const Program& program);

}  // namespace foldry::graph
