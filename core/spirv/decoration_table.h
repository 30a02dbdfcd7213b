// What each decoration asks of the passes.
#pragma once

#include <cstdint>

#include "core/spirv/grammar.h"

namespace foldry::spirv {

// The Def flags for the target of a decoration whose first operand is `value`. One that is not
// listed as understood makes its target opaque, so that the target is neither folded nor replaced.
uint32_t FlagsOfDecoration(spv::Decoration decoration, uint32_t value);

}  // namespace foldry::spirv
