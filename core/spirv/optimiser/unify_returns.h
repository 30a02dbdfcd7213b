#pragma once

#include "core/spirv/optimiser/draft.h"

namespace foldry::spirv::opt {

// Gives the function one return, outside all constructs, so that its body can stand in for a call.
// Returns that block, or null, with nothing changed, if the function cannot have that form.
Block* UnifyReturns(Draft& draft, Function& function);

}  // namespace foldry::spirv::opt
