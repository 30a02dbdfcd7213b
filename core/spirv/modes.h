// Makes sense of a module's entry points and their execution modes.
#pragma once

#include "absl/status/status.h"
#include "core/spirv/module.h"

namespace foldry::spirv {

// It runs after the declarations and the functions have been read.
absl::Status ReadEntryPoints(Module& module);

}  // namespace foldry::spirv
