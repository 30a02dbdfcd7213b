#pragma once

#include <cstdint>

#include "core/base/plain_vector.h"
#include "core/spirv/passes/memory.h"
#include "core/spirv/passes/propagate.h"

namespace foldry::spirv {

// Memory's assumptions that fail: on some reachable path from the start of an entry point or an
// open function, across calls, a load of the cell comes before any store to it.
PlainVector<uint32_t> FindExposedCells(const Module& module, const Bodies& bodies,
                                       const Reach& reach, const Memory& memory);

}  // namespace foldry::spirv
