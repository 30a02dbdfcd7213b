// The interpreter's arithmetic. It must not use core/scalar's evaluator, which it is there to
// check.
#pragma once

#include <cstdint>

#include "core/graph/graph.h"

namespace foldry::graph {

// One lane of an arithmetic operation. `operand` is the type of its last operand.
uint64_t ReferenceResult(Op op, Type result, Type operand, uint64_t a, uint64_t b = 0,
                         uint64_t c = 0);

bool IsNan(Type type, uint64_t bits);

}  // namespace foldry::graph
