#pragma once

#include "core/graph/graph.h"

namespace foldry::graph {

// Gives a load the value that the same invocation has just stored there, and drops a store that it
// overwrites before anything could read it.
//
//   store @x, %i, %a                 %c = add %a, 1
//   %b = load @x, %i          =>     store @x, %i, %c
//   %c = add %b, 1
//   store @x, %i, %c
//
// Between barriers, another invocation that touched the element would be in a race. Across one, the
// footprints must prove that none does.
void ForwardStores(const Program& program, Kernel& kernel);

}  // namespace foldry::graph
