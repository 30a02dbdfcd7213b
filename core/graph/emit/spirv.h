// The SPIR-V back end.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/graph/graph.h"

namespace foldry::graph {

// A SPIR-V 1.3 module for Vulkan 1.1 or later, with one compute entry point for each kernel. Its
// push constants and status buffer are those of Unpack. Approximate maths on f64 is refused.
absl::StatusOr<std::string> EmitSpirv(Program program);

}  // namespace foldry::graph
