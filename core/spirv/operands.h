// Tells an instruction's ids from its literals, by the grammar.
#pragma once

#include "core/spirv/module.h"

namespace foldry::spirv {

// Sets the word kinds of the operands after the leading ids, and the flags that they imply. Words
// that the grammar cannot explain become kMaybeId. Returns false if operands are missing.
bool ClassifyOperands(Module& module, Inst& inst, const OpInfo& info);

}  // namespace foldry::spirv
