// Takes bf16 out of a program, so that no target needs a feature for it.
#pragma once

#include "core/graph/graph.h"

namespace foldry::graph {

// A bf16 value becomes the f32 that equals it, and is rounded again after each operation. Buffers
// and scalars hold the bits as u16. Declarations keep their indices.
void LowerBfloats(Program& program);

}  // namespace foldry::graph
