#pragma once

#include "core/base/plain_vector.h"
#include "core/spirv/passes/variant.h"

namespace foldry::spirv {

// The functions and the instructions outside them that stay whether or not anything uses them.
// Entry points, names and decorations are left to the writer, which follows what they refer to.
PlainVector<InstIndex> FindRoots(const Module& module, const Variant& variant);

}  // namespace foldry::spirv
