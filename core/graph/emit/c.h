// The C back end.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "core/graph/graph.h"

namespace foldry::graph {

enum class Abi : uint8_t { kHalide, kDlpack };

// "foldry_" and the program's name, with "_" for each byte that an identifier cannot hold.
std::string CFunctionName(const Program& program);

// One C11 file. The function of that name runs all kernels on the calling thread, and one with
// "parallel_" before the name runs them through a parallel-for. The program must be canonical.
// Subgroup operations are refused.
absl::StatusOr<std::string> EmitC(Program program, Abi abi);

}  // namespace foldry::graph
