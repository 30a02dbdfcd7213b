// Seeded random graphs with one right result: no kernel has a race or an index out of bounds.
#pragma once

#include <cstdint>

#include "core/graph/interpreter.h"

namespace foldry::graph {

struct RandomCase {
  Program program;  // verified but not scheduled, with its declarations in canonical order
  Arguments arguments;
};

// All but the approximate and subgroup operations occur, on all types. Values go into a checksum,
// so that few are dead.
RandomCase RandomGraph(uint32_t seed);

}  // namespace foldry::graph
