// IEEE 754 values of 16, 32 and 64 bits, and bfloat16, held as bits.
#pragma once

#include <cstdint>

#include "core/scalar/type.h"

namespace foldry::scalar {

// Exact, but for a NaN's payload.
double ToDouble(Type type, uint64_t bits);
// Rounds to nearest, ties to even. Every NaN becomes the positive quiet one.
uint64_t FromDouble(Type type, double value);

bool IsDenormal(Type type, uint64_t bits);
bool IsFinite(Type type, uint64_t bits);

}  // namespace foldry::scalar
