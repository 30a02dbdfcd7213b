// The check that all ways of running a graph give what the interpreter does.
#pragma once

#include "core/graph/interpreter.h"
#include "tests/graph/runners.h"

namespace foldry::graph {

struct Ways {
  bool c = true;
  bool vulkan = true;
  // For the floats in buffers, relative to the greater of 1 and the expected value. At 0 the bits
  // must be equal, but for those of a NaN.
  double tolerance = 0;
};

// Runs the program folded and not, and fused and not, and gives the interpreter's result. Its
// declarations must be in canonical order.
Contents ExpectAgreement(const Program& program, const Arguments& arguments, const Ways& ways = {});

// Ends the test program if the text is wrong. If FOLDRY_SEEDS names a folder, the graph is left
// there in both forms, for the fuzzers.
Program MustParse(absl::string_view text);

}  // namespace foldry::graph
