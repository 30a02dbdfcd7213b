// The inputs and outputs of an entry point, as its signature lists them.
#pragma once

#include "core/base/arena.h"
#include "core/spirv/module.h"
#include "foldry/signature.h"

namespace foldry::spirv {

// Sets the inputs and the outputs of `out`.
void ListStageVariables(const Module& module, const Types& types, const EntryPoint& entry,
                        Arena& arena, FoldryEntryPoint& out);

}  // namespace foldry::spirv
