// The inputs and outputs of an entry point, as its signature lists them.
#pragma once

#include "core/base/wire_writer.h"
#include "core/spirv/module.h"

namespace foldry::spirv {

// Writes the `inputs` and `outputs` of a v1::EntryPoint.
void WriteStageVariables(const Module& module, const Types& types, const EntryPoint& entry,
                         WireWriter& out);

}  // namespace foldry::spirv
