// A module as the folder or the optimiser has written it.
#pragma once

#include <cstdint>

#include "core/base/plain_vector.h"

namespace foldry::spirv {

struct Written {
  PlainVector<uint32_t> words;
  uint32_t instruction_count = 0;  // in functions
};

}  // namespace foldry::spirv
