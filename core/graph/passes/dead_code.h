#pragma once

#include "core/graph/graph.h"
#include "core/graph/passes/schedule.h"

namespace foldry::graph {

// Schedules only the statements that the caller could notice: writes to the buffers that
// `observed` marks, essential operations, and all that those depend on through values, scopes or
// memory.
Nodes ScheduleLive(const Nodes& nodes, const Marks& observed);

// Takes away the declarations of temporaries that no kernel touches.
void DropUnusedTemporaries(Program& program);

}  // namespace foldry::graph
