#pragma once

#include "core/graph/graph.h"

namespace foldry::graph {

// Folds what is constant, simplifies indices, drops the gates, branches and loops that ranges
// decide, hoists invariants and removes dead code, with the temporaries that nothing reads. Loads
// are never merged or moved. The program's declarations must be in canonical order.
void Fold(Program& program);

}  // namespace foldry::graph
