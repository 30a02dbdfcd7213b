// Follows untyped pointers into bound blocks.
//
// Such a pointer may read a block under any type, so its fact is a byte offset into a part of the
// block whose declared type is known. A load finds each of its scalars by offset.
#pragma once

#include <cstdint>

#include "core/spirv/module.h"
#include "core/spirv/passes/facts.h"

namespace foldry::spirv {

// The fact of an untyped pointer to the start of a `type` whose leaves start at `first_leaf`.
Fact UntypedPointerTo(TypeIndex type, uint32_t first_leaf);

Fact EvaluateUntypedChain(const Module& module, const Facts& facts, const Inst& chain);

// What a load of `type` through an untyped pointer gives.
Fact LoadUntyped(const Module& module, Facts& facts, Id pointer, TypeIndex type);

}  // namespace foldry::spirv
