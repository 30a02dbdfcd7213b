#pragma once

#include <map>
#include <string>

#include "absl/status/status.h"
#include "core/graph/graph.h"

namespace foldry::graph {

// Records in the declarations the value of the scalar or field at each path, such as "n" or
// "src.extent.1". Fold then uses them, and generated C checks them.
absl::Status Bind(Program& program, const std::map<std::string, std::string>& values);

}  // namespace foldry::graph
