// Rewrites a program into the part of the language that a target means the same by.
#pragma once

#include <cstdint>

#include "core/graph/graph.h"
#include "core/graph/passes/unpack.h"

namespace foldry::graph {

enum class Target : uint8_t { kC, kSpirv };

// Afterwards, for both targets:
// - There are no vectors, known scalars or fields, float min or max, popcount or integer abs.
// - No divisor is 0, no division overflows, no shift reaches the width, and each float that is cast
//   to an integer fits it. Guards see to that where ranges do not.
// - Bools are neither cast nor ordered, and f16 is cast only to and from f32.
// - A kernel with a collective operation has no return.
// For C, there are no atomics and no f16 arithmetic. For SPIR-V, there is no min or max, an
// assertion writes to a buffer at the status slot, kernels clear their workgroup memory, and float
// arithmetic is as spirv_floats.h leaves it, with no abs or pow.
// Declarations keep their indices. Values are lexically scoped, but may be repeated or unused.
void Legalize(Program& program, const Unpacked& unpacked, Target target);

}  // namespace foldry::graph
