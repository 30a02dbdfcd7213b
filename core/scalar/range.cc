#include "core/scalar/range.h"

#include <algorithm>
#include <bit>
#include <optional>

namespace foldry::scalar {
namespace {

__extension__ using Wide = __int128;

// The integers from `min` to `max`, wrapped into the type.
Range Wrap(Type type, Wide min, Wide max) {
  if (max - min > type.mask()) return Range::Full(type);
  return {static_cast<uint64_t>(min) & type.mask(), static_cast<uint64_t>(max) & type.mask()};
}

Range Shorter(Type type, Range a, Range b) { return a.Span(type) <= b.Span(type) ? a : b; }

Range Truth(bool always, bool never) { return {always ? 1U : 0U, never ? 0U : 1U}; }

// All ones up to the highest bit that is set.
uint64_t FillBelow(uint64_t bits) { return bits == 0 ? 0 : ~uint64_t{0} >> std::countl_zero(bits); }

// Both readings of a range, as ordinary intervals.
struct Bounds {
  Bounds(Type type, Range range)
      : umin(range.UnsignedMin()),
        umax(range.UnsignedMax(type)),
        smin(range.SignedMin(type)),
        smax(range.SignedMax(type)) {}
  uint64_t umin, umax;
  Wide smin, smax;
};

Range Hull(Type type, std::initializer_list<Wide> corners) {
  return Wrap(type, std::min(corners), std::max(corners));
}

Range Multiply(Type type, const Bounds& x, const Bounds& y) {
  uint64_t highest = 0;
  const Range as_unsigned = __builtin_mul_overflow(x.umax, y.umax, &highest)
                                ? Range::Full(type)
                                : Wrap(type, Wide{x.umin} * y.umin, highest);
  if (x.smin >= 0 && y.smin >= 0) return as_unsigned;
  return Shorter(type, as_unsigned,
                 Hull(type, {x.smin * y.smin, x.smin * y.smax, x.smax * y.smin, x.smax * y.smax}));
}

// Only for divisors above 0.
Range DivideSignedRange(Op op, Type type, const Bounds& x, const Bounds& y) {
  if (op == Op::kSDiv) {
    return Hull(type, {x.smin / y.smin, x.smin / y.smax, x.smax / y.smin, x.smax / y.smax});
  }
  if (x.smin >= 0) return Wrap(type, x.smax < y.smin ? x.smin : 0, std::min(x.smax, y.smax - 1));
  return Wrap(type, op == Op::kSMod ? 0 : std::max(x.smin, 1 - y.smax), y.smax - 1);
}

// Only for counts below the width.
Range Shift(Op op, Type type, const Bounds& x, uint64_t least, uint64_t most) {
  if (op == Op::kLShr) return {x.umin >> most, x.umax >> least};
  if (op == Op::kShl) return Wrap(type, Wide{x.umin} << least, Wide{x.umax} << most);
  return Hull(type, {x.smin >> least, x.smin >> most, x.smax >> least, x.smax >> most});
}

// The operations whose bounds may not fit in 64 bits.
[[gnu::noinline]] Range EvaluateWide(Op op, Type result, Type operand, Range a, Range b) {
  const Range full = Range::Full(result);
  const Wide a_end = Wide{a.first} + a.Span(operand);
  const Wide b_end = Wide{b.first} + b.Span(operand);
  if (op == Op::kAdd) return Wrap(result, Wide{a.first} + b.first, a_end + b_end);
  if (op == Op::kSub) return Wrap(result, a.first - b_end, a_end - b.first);

  const Bounds x(operand, a);
  const Bounds y(operand, b);
  switch (op) {
    case Op::kNeg:
      return Wrap(result, -a_end, -Wide{a.first});
    case Op::kNot:
      return Wrap(result, -a_end - 1, -Wide{a.first} - 1);
    case Op::kSAbs:
      return Wrap(result, std::max<Wide>({0, x.smin, -x.smax}), std::max(-x.smin, x.smax));
    case Op::kBitCount:
      return Wrap(result, 0, std::popcount(FillBelow(x.umax)));
    case Op::kMul:
      return Multiply(result, x, y);
    case Op::kSDiv:
    case Op::kSRem:
    case Op::kSMod:
      return y.smin > 0 ? DivideSignedRange(op, result, x, y) : full;
    case Op::kShl:
    case Op::kLShr:
    case Op::kAShr:
      if (b.first > b.last || b.last >= operand.width) return full;
      return Shift(op, result, x, b.first, b.last);
    case Op::kOr:
      return {std::max(x.umin, y.umin), FillBelow(x.umax | y.umax)};
    case Op::kXor:
      return {0, FillBelow(x.umax | y.umax)};
    case Op::kUMin:
      return {std::min(x.umin, y.umin), std::min(x.umax, y.umax)};
    case Op::kUMax:
      return {std::max(x.umin, y.umin), std::max(x.umax, y.umax)};
    case Op::kSMin:
      return Wrap(result, std::min(x.smin, y.smin), std::min(x.smax, y.smax));
    case Op::kSMax:
      return Wrap(result, std::max(x.smin, y.smin), std::max(x.smax, y.smax));
    case Op::kEq:
    case Op::kNe:
      if (a.Contains(operand, b.first) || b.Contains(operand, a.first)) return full;
      return Range::Exactly(op == Op::kNe ? 1 : 0);
    case Op::kSLt:
      return Truth(x.smax < y.smin, x.smin >= y.smax);
    case Op::kSLe:
      return Truth(x.smax <= y.smin, x.smin > y.smax);
    case Op::kUConvert:
    case Op::kSConvert:
      if (result.width <= operand.width) return Wrap(result, a.first, a_end);
      return op == Op::kUConvert ? Range{x.umin, x.umax} : Wrap(result, x.smin, x.smax);
    default:
      return full;
  }
}

}  // namespace

Range Union(Type type, Range a, Range b) {
  // The answer starts where one of the two does.
  const auto from_start_of = [type](Range leader, Range other) {
    const Wide end = Wide{(other.first - leader.first) & type.mask()} + other.Span(type);
    return Wrap(type, leader.first, leader.first + std::max<Wide>(leader.Span(type), end));
  };
  return Shorter(type, from_start_of(a, b), from_start_of(b, a));
}

Range EvaluateRange(Op op, Type result, Type operand, Range a, Range b) {
  const Range full = Range::Full(result);
  if (a.is_constant() && b.is_constant()) {
    const std::optional<Result> folded = Evaluate(op, result, operand, a.first, b.first);
    return folded ? Range::Exactly(folded->bits) : full;
  }
  // The most common, which need only the unsigned reading.
  switch (op) {
    case Op::kUDiv:
      if (b.UnsignedMin() == 0) return full;
      return {a.UnsignedMin() / b.UnsignedMax(operand), a.UnsignedMax(operand) / b.UnsignedMin()};
    case Op::kURem:
      if (b.UnsignedMin() == 0) return full;
      if (a.UnsignedMax(operand) < b.UnsignedMin()) return a;
      return {0, std::min(a.UnsignedMax(operand), b.UnsignedMax(operand) - 1)};
    case Op::kAnd:
      return {0, std::min(a.UnsignedMax(operand), b.UnsignedMax(operand))};
    case Op::kULt:
      return Truth(a.UnsignedMax(operand) < b.UnsignedMin(),
                   a.UnsignedMin() >= b.UnsignedMax(operand));
    case Op::kULe:
      return Truth(a.UnsignedMax(operand) <= b.UnsignedMin(),
                   a.UnsignedMin() > b.UnsignedMax(operand));
    default:
      return EvaluateWide(op, result, operand, a, b);
  }
}

}  // namespace foldry::scalar
