// What the reader makes of things newer than the grammar.
#pragma once

#include <string>

#include "core/spirv/module.h"

namespace foldry::spirv {

// Makes kMaybeId of the operands from `first` on.
void MarkUnknownOperands(Module& module, Inst& inst, uint32_t first);

// Records something newer than the grammar, for the result's notes.
void NoteUnknown(Module& module, std::string what);

// These two run once every known definition has been seen.

// An unknown instruction defines the id that stands where a result would, if nothing else does.
void GuessResult(Module& module, InstIndex index);

// Pins the ids that an instruction's kMaybeId words equal, and makes literals of the other words.
void PinMaybeIds(Module& module, const Inst& inst);

}  // namespace foldry::spirv
