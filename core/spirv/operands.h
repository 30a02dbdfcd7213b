// Tells an instruction's ids from its literals, by the grammar.
#pragma once

#include <string>

#include "core/spirv/module.h"

namespace foldry::spirv {

// Sets the word kinds of the operands after the leading ids, and the flags that they imply. Words
// that the grammar cannot explain become kMaybeId. Returns false if operands are missing.
bool ClassifyOperands(Module& module, Inst& inst, const OpInfo& info);

// Makes kMaybeId of the operands from `first` on.
void MarkUnknownOperands(Module& module, Inst& inst, uint32_t first);

// Records something newer than the grammar, for the result's notes.
void NoteUnknown(Module& module, std::string what);

}  // namespace foldry::spirv
