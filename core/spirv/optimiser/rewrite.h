// Applies the table of integer rewrites.
#pragma once

#include "absl/functional/function_ref.h"
#include "core/spirv/optimiser/draft.h"

namespace foldry::spirv::opt {

// Gives the value of an operation, and adds an instruction for it if none is at hand.
using Emit = absl::FunctionRef<Id(Op op, Id type, Words operands)>;

// The value that the first matching row makes of `inst`, or 0 if there is none.
Id RewriteInteger(Draft& draft, const Instruction& inst, Emit emit);

}  // namespace foldry::spirv::opt
