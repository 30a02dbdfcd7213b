// Checks what every pass relies on, and so what every pass must leave behind.
#pragma once

#include <string>

#include "core/spirv/optimiser/draft.h"

namespace foldry::spirv::opt {

// Returns the first fault, or nothing. These must hold:
// - control flow is structured, and each loop has one back edge;
// - a value's definition is in the code and dominates its uses;
// - a phi has one input for each predecessor;
// - variables stand in the entry block before any call, and calls fit their callees.
// Operands' types are left to spirv-val, so a pass checks those that it relies on.
std::string FindFault(Draft& draft);

}  // namespace foldry::spirv::opt
