// Makes sense of the instructions before a module's first function.
#pragma once

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "core/spirv/module.h"

namespace foldry::spirv {

// Fills in capabilities, annotations, types, and the types of global values. It needs nothing from
// the functions.
absl::Status ReadDeclarations(Module& module);

// Whether an extended instruction set holds only debug information.
bool IsDebugSet(absl::string_view name);

}  // namespace foldry::spirv
