#include "core/scalar/evaluate.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/scalar/floats.h"

namespace foldry::scalar {
namespace {

// -1 for 0, as GLSL defines it.
uint64_t HighestBit(uint64_t bits) { return uint64_t{63} - std::countl_zero(bits); }

uint64_t ReverseBits(Type type, uint64_t bits) {
  uint64_t reversed = 0;
  for (int i = 0; i < type.width; ++i) reversed = (reversed << 1) | ((bits >> i) & 1);
  return reversed;
}

std::optional<uint64_t> DivideSigned(Op op, Type type, uint64_t a, uint64_t b) {
  if (b == 0 || (a == type.sign_bit() && b == type.mask())) return std::nullopt;
  const int64_t x = type.SignExtend(a);
  const int64_t y = type.SignExtend(b);
  if (op == Op::kSDiv) return x / y;
  const int64_t remainder = x % y;
  return op == Op::kSMod && remainder != 0 && (remainder < 0) != (y < 0) ? remainder + y
                                                                         : remainder;
}

// The bits above the result's width are left for the caller to clear.
std::optional<uint64_t> EvaluateInteger(Op op, Type type, uint64_t a, uint64_t b) {
  const int64_t x = type.SignExtend(a);
  const int64_t y = type.SignExtend(b);
  const auto unless = [](bool undefined, uint64_t bits) {
    return undefined ? std::nullopt : std::optional(bits);
  };
  // clang-format off
  switch (op) {
    case Op::kNeg: return 0 - a;
    case Op::kNot: return ~a;
    case Op::kSAbs: return x < 0 ? 0 - a : a;
    case Op::kSSign: return std::clamp<int64_t>(x, -1, 1);
    case Op::kBitCount: return std::popcount(a);
    case Op::kBitReverse: return ReverseBits(type, a);
    case Op::kFindLsb: return HighestBit(a & (0 - a));
    case Op::kFindUMsb: return HighestBit(a);
    case Op::kFindSMsb: return HighestBit(x < 0 ? ~x : x);
    case Op::kAdd: return a + b;
    case Op::kSub: return a - b;
    case Op::kMul: return a * b;
    case Op::kUDiv: return unless(b == 0, a / std::max<uint64_t>(b, 1));
    case Op::kURem: return unless(b == 0, a % std::max<uint64_t>(b, 1));
    case Op::kSDiv: case Op::kSRem: case Op::kSMod: return DivideSigned(op, type, a, b);
    case Op::kShl: return unless(b >= type.width, a << (b & 63));
    case Op::kLShr: return unless(b >= type.width, a >> (b & 63));
    case Op::kAShr: return unless(b >= type.width, x >> (b & 63));
    case Op::kAnd: return a & b;
    case Op::kOr: return a | b;
    case Op::kXor: return a ^ b;
    case Op::kUMin: return std::min(a, b);
    case Op::kUMax: return std::max(a, b);
    case Op::kSMin: return std::min(x, y);
    case Op::kSMax: return std::max(x, y);
    case Op::kEq: return a == b;
    case Op::kNe: return a != b;
    case Op::kULt: return a < b;
    case Op::kULe: return a <= b;
    case Op::kSLt: return x < y;
    case Op::kSLe: return x <= y;
    case Op::kUConvert: return a;
    case Op::kSConvert: return x;
    default: return std::nullopt;
  }
  // clang-format on
}

Result Round(Type type, double value, bool exact = true) {
  const uint64_t bits = FromDouble(type, value);
  return {bits, exact && ToDouble(type, bits) == value};
}

// What `x + y` loses to rounding (Knuth's two-sum).
double SumError(double x, double y) {
  const double sum = x + y;
  const double y_part = sum - x;
  return (x - (sum - y_part)) + (y - y_part);
}

bool IsProduct(double x, double y, double product) {
  // This close to zero the error itself may underflow.
  if (x != 0 && y != 0 && std::abs(product) < 0x1p-900) return false;
  return std::fma(x, y, -product) == 0;
}

Result FusedMultiplyAdd(Type type, double x, double y, double z) {
  const double product = x * y;
  const double error = SumError(product, z);
  const bool exact = IsProduct(x, y, product) && error == 0;
  if (type.width == 64) return Round(type, std::fma(x, y, z), exact);
  // A narrow product is exact in a double. Rounding the sum to odd makes the second rounding safe.
  double sum = product + z;
  if (std::isfinite(sum) && error != 0 && (std::bit_cast<uint64_t>(sum) & 1) == 0) {
    sum = std::nextafter(sum, std::copysign(std::numeric_limits<double>::infinity(), error));
  }
  return Round(type, sum, exact);
}

Result FromInteger(Type type, uint64_t magnitude, bool negative) {
  // Bits that a double would lose go into the last one it keeps, so that no false tie arises.
  constexpr uint64_t kLost = (1 << 11) - 1;
  const bool rounds_twice = type.width < 64 && magnitude >> 53 != 0;
  const auto rounded = static_cast<double>(
      rounds_twice ? (magnitude | ((magnitude & kLost) + kLost)) & ~kLost : magnitude);
  const bool exact = rounded < 0x1p64 && static_cast<uint64_t>(rounded) == magnitude;
  return Round(type, negative ? -rounded : rounded, exact);
}

std::optional<Result> ToInteger(Type type, double value, bool is_signed) {
  const double whole = std::trunc(value);
  const double limit = std::ldexp(1.0, type.width - (is_signed ? 1 : 0));
  if (std::isnan(whole) || whole >= limit || whole < (is_signed ? -limit : 0)) return std::nullopt;
  const uint64_t bits = is_signed ? static_cast<uint64_t>(static_cast<int64_t>(whole))
                                  : static_cast<uint64_t>(std::abs(whole));
  return Result{bits & type.mask()};
}

double Extreme(double x, double y, bool largest) {
  if (std::isnan(x) || std::isnan(y)) return std::isnan(x) ? y : x;
  const bool x_is_lower = x == y ? std::signbit(x) : x < y;
  return x_is_lower == largest ? y : x;
}

// A double has over twice the digits of a float, so rounding its +, -, *, / or square root again
// gives the correctly rounded narrow result.
std::optional<Result> EvaluateFloat(Op op, Type result, Type type, uint64_t a, uint64_t b,
                                    uint64_t c) {
  const double x = ToDouble(type, a);
  const double y = ToDouble(type, b);
  const auto truth = [](bool value) { return Result{value ? 1U : 0U}; };
  // clang-format off
  switch (op) {
    case Op::kFNeg: return Result{a ^ type.sign_bit()};
    case Op::kFAbs: return Result{a & ~type.sign_bit()};
    case Op::kFSign: return Round(type, x > 0 ? 1 : x < 0 ? -1 : x);
    case Op::kFloor: return Round(type, std::floor(x));
    case Op::kCeil: return Round(type, std::ceil(x));
    case Op::kTrunc: return Round(type, std::trunc(x));
    case Op::kRoundEven: return Round(type, std::nearbyint(x));
    case Op::kSqrt: return Round(type, std::sqrt(x), IsProduct(std::sqrt(x), std::sqrt(x), x));
    case Op::kIsNan: return truth(std::isnan(x));
    case Op::kIsInf: return truth(std::isinf(x));
    case Op::kFAdd: return Round(type, x + y, SumError(x, y) == 0);
    case Op::kFSub: return Round(type, x - y, SumError(x, -y) == 0);
    case Op::kFMul: return Round(type, x * y, IsProduct(x, y, x * y));
    case Op::kFDiv: return Round(type, x / y, IsProduct(x / y, y, x));
    case Op::kFMin: return Round(type, Extreme(x, y, false));
    case Op::kFMax: return Round(type, Extreme(x, y, true));
    case Op::kFOrdEq: return truth(x == y);
    case Op::kFOrdNe: return truth(std::islessgreater(x, y));
    case Op::kFOrdLt: return truth(x < y);
    case Op::kFOrdLe: return truth(x <= y);
    case Op::kFUnordEq: return truth(!std::islessgreater(x, y));
    case Op::kFUnordNe: return truth(x != y);
    case Op::kFUnordLt: return truth(!(x >= y));
    case Op::kFUnordLe: return truth(!(x > y));
    case Op::kFma: return FusedMultiplyAdd(type, x, y, ToDouble(type, c));
    case Op::kFConvert: return Round(result, x);
    case Op::kFToU: return ToInteger(result, x, false);
    case Op::kFToS: return ToInteger(result, x, true);
    default: return std::nullopt;
  }
  // clang-format on
}

}  // namespace

std::optional<Result> Evaluate(Op op, Type result, Type operand, uint64_t a, uint64_t b,
                               uint64_t c) {
  if (IsIntegerOp(op)) {
    const std::optional<uint64_t> bits = EvaluateInteger(op, operand, a, b);
    if (!bits) return std::nullopt;
    return Result{*bits & result.mask()};
  }
  if (op == Op::kUToF || op == Op::kSToF) {
    const bool negative = op == Op::kSToF && operand.SignExtend(a) < 0;
    return FromInteger(result, negative ? (0 - a) & operand.mask() : a, negative);
  }
  return EvaluateFloat(op, result, operand, a, b, c);
}

}  // namespace foldry::scalar
