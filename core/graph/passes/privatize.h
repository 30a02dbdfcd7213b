#pragma once

#include "core/graph/graph.h"

namespace foldry::graph {

// Makes a temporary a small private buffer, if only one kernel touches it and each invocation keeps
// to a few elements of its own. That works under any control flow, where forwarding does not.
//
//   temporary @t f32 size @n, 4              private @t f32 size 4
//   store @t, global_id * 4 + %k, %a   =>    store @t, %k, %a
//
// It gives whether it changed anything. The new indices are not folded yet.
bool PrivatizeTemporaries(Program& program);

}  // namespace foldry::graph
