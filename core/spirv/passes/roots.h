#pragma once

#include <vector>

#include "core/spirv/passes/variant.h"

namespace foldry::spirv {

// The instructions outside functions that some options make roots.
std::vector<InstIndex> FindRootCandidates(const Module& module);

// The functions and the instructions outside them that stay whether or not anything uses them.
// Entry points, names and decorations are left to the writer, which follows what they refer to.
std::vector<InstIndex> FindRoots(const Module& module, absl::Span<const InstIndex> candidates,
                                 const Variant& variant);

}  // namespace foldry::spirv
