// What both graph fuzzers demand of an input.
#pragma once

#include "absl/strings/string_view.h"

namespace foldry::graph {

// Aborts unless the bytes are refused with a printable message, or else survive both forms, compile
// for each target, and mean the same to the interpreter once they are folded and fused.
void CheckGraph(absl::string_view bytes);

}  // namespace foldry::graph
