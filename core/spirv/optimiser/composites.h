#pragma once

#include "core/spirv/optimiser/draft.h"

namespace foldry::spirv::opt {

// Simplifies an instruction that only moves data, by looking at what made its operands. Returns the
// value that replaces it, its own result if it was rewritten in place, or 0 if nothing changed.
Id SimplifyComposite(Draft& draft, Instruction& inst);

}  // namespace foldry::spirv::opt
