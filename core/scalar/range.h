// Integer ranges that respect wrap-around.
#pragma once

#include <cstdint>

#include "core/scalar/evaluate.h"
#include "core/scalar/type.h"

namespace foldry::scalar {

// The bit patterns first, first + 1, ..., last, counted modulo 2^width. It is an arc on the circle
// of patterns, so it serves signed and unsigned readings alike, and it is never empty.
struct Range {
  uint64_t first = 0;
  uint64_t last = 0;

  static constexpr Range Full(Type type) { return {0, type.mask()}; }
  static constexpr Range Exactly(uint64_t bits) { return {bits, bits}; }
  static constexpr Range Signed(Type type, int64_t min, int64_t max) {
    return {static_cast<uint64_t>(min) & type.mask(), static_cast<uint64_t>(max) & type.mask()};
  }

  constexpr bool is_constant() const { return first == last; }
  // One less than the number of patterns.
  constexpr uint64_t Span(Type type) const { return (last - first) & type.mask(); }
  constexpr bool IsFull(Type type) const { return Span(type) == type.mask(); }
  constexpr bool Contains(Type type, uint64_t bits) const {
    return ((bits - first) & type.mask()) <= Span(type);
  }

  constexpr uint64_t UnsignedMin() const { return first <= last ? first : 0; }
  constexpr uint64_t UnsignedMax(Type type) const { return first <= last ? last : type.mask(); }
  constexpr int64_t SignedMin(Type type) const {
    return type.SignExtend(WrapsSigned(type) ? type.sign_bit() : first);
  }
  constexpr int64_t SignedMax(Type type) const {
    return type.SignExtend(WrapsSigned(type) ? type.sign_bit() - 1 : last);
  }
  constexpr bool WrapsSigned(Type type) const {
    return type.SignExtend(first) > type.SignExtend(last);
  }

  friend constexpr bool operator==(Range, Range) = default;
};

// The shortest range that holds both.
Range Union(Type type, Range a, Range b);

// A range that holds Evaluate's result for all operands in `a` and `b`. It is full wherever some of
// them have no result, such as a divisor that may be 0. `op` must satisfy IsIntegerOp.
Range EvaluateRange(Op op, Type result, Type operand, Range a, Range b = {});

}  // namespace foldry::scalar
