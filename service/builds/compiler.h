// The drop-in for any compiler that has an adapter.
#pragma once

#include "service/builds/drop_in.h"

namespace foldry::builds {

// Makes a job of the command, and uses its result if that is what the real tool would give here.
// Otherwise the command passes through to the real tool.
Outcome RunCompiler(const Context& context);

}  // namespace foldry::builds
