#pragma once

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "core/graph/graph.h"

namespace foldry::graph {

// Records in the declarations that the scalar or field at `path`, such as "n" or "src.extent.1",
// has this value. Fold then uses it, and generated C checks it.
absl::Status Bind(Program& program, absl::string_view path, absl::string_view value);

}  // namespace foldry::graph
