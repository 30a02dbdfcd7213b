#pragma once

#include "core/graph/graph.h"

namespace foldry::graph {

// Schedules only the statements that the caller could notice: writes to arguments, essential
// operations, and all that those depend on through values, scopes or local memory.
Nodes ScheduleLive(const Program& program, const Nodes& nodes);

}  // namespace foldry::graph
