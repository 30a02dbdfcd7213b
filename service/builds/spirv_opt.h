// The drop-in for spirv-opt. Its job is one module and flags, and always runs the spirv-opt of the
// machine that has the workers.
#pragma once

#include "service/builds/drop_in.h"

namespace foldry::builds {

Outcome RunSpirvOpt(const Context& context);

}  // namespace foldry::builds
