#pragma once

#include <cstdint>

#include "core/graph/graph.h"

namespace foldry::graph {

// Makes each invocation run to the kernel's end. A return becomes a store to `flag`, an unused
// private buffer of one bool, which gates all later effects. So every invocation meets every
// barrier, and code may be appended.
Nodes RemoveReturns(const Nodes& nodes, uint32_t flag);

// Turns the usual early return into a branch, which needs no flag:
//
//   if c; return; end; rest   =>   if not c; rest; end
//
// It leaves a kernel with collective operations alone, and room for two more levels of scope.
void NestAfterReturns(Kernel& kernel);

}  // namespace foldry::graph
