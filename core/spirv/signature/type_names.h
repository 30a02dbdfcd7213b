// How a signature spells types.
#pragma once

#include <string>

#include "core/spirv/types.h"

namespace foldry::spirv {

// Such as "f32", "pointer" or "struct".
std::string ScalarName(const Type& type);

// Such as "f32x4" or "u32[3]".
std::string StageTypeName(const Types& types, const Type* type);

}  // namespace foldry::spirv
