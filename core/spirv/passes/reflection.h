// Non-semantic instructions outside functions may describe an entry point, as those of
// NonSemantic.ClspvReflection do. They go when it goes.
#pragma once

#include "core/base/hash_map.h"
#include "core/spirv/module.h"
#include "core/spirv/passes/entry_points.h"

namespace foldry::spirv {

using InstSet = HashSet<InstIndex>;

// The instructions that describe entry points other than `entries`, or something inside a function,
// which folding may remove. With them come those that refer to them, and the strings and
// descriptions that only they use.
InstSet FindStaleReflection(const Module& module, const EntryPoints& entries);

}  // namespace foldry::spirv
