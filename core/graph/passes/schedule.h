// Gives nodes their one order. Every pass takes scheduled kernels, and leaves them so.
#pragma once

#include <vector>

#include "core/graph/graph.h"

namespace foldry::graph {

// One flag for each node.
using Marks = std::vector<uint8_t>;

// Keeps the statements in order, and puts each pure node that they need in the outermost scope that
// its operands allow, just before its first use. This hoists loop invariants, and makes the list
// lexically scoped. The result does not depend on where pure nodes stood, or on the order of a
// commutative operation's operands. If `live` is not empty, only the statements it marks are kept.
Nodes Schedule(const Nodes& nodes, const Marks& live = {});

// Puts argument buffers in order of slot, then workgroup, private and temporary buffers by name,
// and scalars by name, and schedules each kernel. Equal graphs are then equal as data.
void Canonicalize(Program& program);

}  // namespace foldry::graph
