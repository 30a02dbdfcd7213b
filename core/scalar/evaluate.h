// The only folding arithmetic: SPIR-V and graph passes both translate to these operations.
#pragma once

#include <cstdint>
#include <optional>

#include "core/scalar/type.h"

namespace foldry::scalar {

// As in SPIR-V, the operation says how bits are read, and the type only how many there are.
// Integers wrap. Booleans are integers of one bit.
// clang-format off
enum class Op : uint8_t {
  // Integers, one operand.
  kNeg, kNot, kSAbs, kSSign, kBitCount, kBitReverse, kFindLsb, kFindUMsb, kFindSMsb,
  // Integers, two operands. Division truncates; kSRem has the dividend's sign and kSMod the
  // divisor's. A shift's count is unsigned and may be of any width.
  kAdd, kSub, kMul, kUDiv, kSDiv, kURem, kSRem, kSMod, kShl, kLShr, kAShr, kAnd, kOr, kXor,
  kUMin, kUMax, kSMin, kSMax,
  // Integer comparisons. For > and >=, swap the operands.
  kEq, kNe, kULt, kULe, kSLt, kSLe,
  // Floats, one operand.
  kFNeg, kFAbs, kFSign, kFloor, kCeil, kTrunc, kRoundEven, kSqrt, kIsNan, kIsInf,
  // Floats, two operands. kFMin and kFMax pass over one NaN, and put -0 below +0.
  kFAdd, kFSub, kFMul, kFDiv, kFMin, kFMax,
  // Float comparisons: false with a NaN if ordered, true if unordered.
  kFOrdEq, kFOrdNe, kFOrdLt, kFOrdLe, kFUnordEq, kFUnordNe, kFUnordLt, kFUnordLe,
  // Three operands: a * b + c, rounded once.
  kFma,
  // Conversions to the result type. The first two also truncate; floats truncate towards zero.
  kUConvert, kSConvert, kFConvert, kUToF, kSToF, kFToU, kFToS,
};
// clang-format on

struct Result {
  uint64_t bits = 0;
  bool exact = true;  // false if a float was rounded, so that another rounding mode might differ
};

// Applies `op` to operands of type `operand`. Floats follow IEEE 754, to nearest even, with
// denormals. There is no result for a division by zero, INT_MIN / -1 (or its remainder), a shift by
// the width or more, or a float out of the integer's range: the caller's language decides those.
std::optional<Result> Evaluate(Op op, Type result, Type operand, uint64_t a, uint64_t b = 0,
                               uint64_t c = 0);

// Whether `op` takes integers or booleans and gives them.
constexpr bool IsIntegerOp(Op op) {
  return op <= Op::kSLe || op == Op::kUConvert || op == Op::kSConvert;
}

}  // namespace foldry::scalar
