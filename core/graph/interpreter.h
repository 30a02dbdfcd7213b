// The reference for what a graph means. It is plain, not fast, and shares no arithmetic with
// folding or with the back ends, so that it can check them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/graph/graph.h"

namespace foldry::graph {

struct BufferArgument {
  std::string bytes;
  size_t origin = 0;                 // the elements in `bytes` before element 0
  std::map<Field, uint64_t> fields;  // bits; those left out are 0, but for the type's
};

struct Arguments {
  std::vector<BufferArgument> buffers;  // as Program::buffers; only those of arguments count
  std::vector<uint64_t> scalars;        // bits, as Program::scalars
  uint32_t subgroup_size = 8;
  uint64_t most_steps = ~uint64_t{0};  // the nodes that one kernel may run, in all invocations
  // Set by a run that bit-casts a NaN. Those bits are unspecified, and so are its results.
  bool exposed_nan = false;
};

// Runs a verified program, scheduled or not, and leaves its outputs in `arguments`. A failed
// assertion is ABORTED, an index outside its buffer OUT_OF_RANGE, and a broken promise of a range,
// a bound value or a launch's or temporary's size FAILED_PRECONDITION. Too many steps are
// RESOURCE_EXHAUSTED.
absl::Status Interpret(const Program& program, Arguments& arguments);

}  // namespace foldry::graph
