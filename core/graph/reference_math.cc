#include "core/graph/reference_math.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>

#include "core/graph/ranges.h"

namespace foldry::graph {
namespace {

// Of f16 and bf16.
uint64_t ShortInfinity(Type type) { return type.is_bfloat() ? 0x7F80 : 0x7C00; }

// Of the bits of an f16 or a bf16 without its sign. For infinity's it gives the next step up.
double ShortMagnitude(Type type, uint64_t bits) {
  const int steps = type.is_bfloat() ? 128 : 1024, bias = type.is_bfloat() ? 127 : 15;
  const int exponent = static_cast<int>(bits / steps);
  const double fraction = static_cast<double>(bits % steps) / steps;
  return exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias);
}

double FloatValue(Type type, uint64_t bits) {
  if (type.width() == 64) return std::bit_cast<double>(bits);
  if (type.width() == 32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  const uint64_t rest = bits & 0x7FFF;
  const double magnitude = rest < ShortInfinity(type)    ? ShortMagnitude(type, rest)
                           : rest == ShortInfinity(type) ? INFINITY
                                                         : NAN;
  return bits == rest ? magnitude : -magnitude;
}

// For a type of 16 bits, `lost` is what `value` lacks of the exact result. It breaks false ties.
uint64_t FloatBits(Type type, double value, double lost = 0) {
  if (type.width() == 64) return std::bit_cast<uint64_t>(value);
  if (type.width() == 32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  if (std::isnan(value)) return type.is_bfloat() ? 0x7FC0 : 0x7E00;
  // Searches for the value just below, and then takes the nearer of it and the next.
  const double magnitude = std::abs(value);
  uint64_t bits = 0;
  for (uint64_t step = 0x4000; step > 0; step /= 2) {
    if (bits + step < ShortInfinity(type) && ShortMagnitude(type, bits + step) <= magnitude) {
      bits += step;
    }
  }
  const double middle = (ShortMagnitude(type, bits) + ShortMagnitude(type, bits + 1)) / 2;
  const bool tie_goes_up = lost == 0 ? bits % 2 == 1 : (lost > 0) == (value > 0);
  if (magnitude > middle || (magnitude == middle && tie_goes_up)) ++bits;
  return bits | (std::signbit(value) ? 0x8000 : 0);
}

template <typename Number>
bool Compares(Op op, Number a, Number b) {
  return op == Op::kEq ? a == b : op == Op::kNe ? a != b : op == Op::kLt ? a < b : a <= b;
}

template <typename Float>
Float FloatResult(Op op, Float a, Float b, Float c) {
  // clang-format off
  switch (op) {
    case Op::kNeg: return -a;
    case Op::kAbs: return std::abs(a);
    case Op::kFloor: return std::floor(a);
    case Op::kCeil: return std::ceil(a);
    case Op::kTrunc: return std::trunc(a);
    case Op::kRound: return std::nearbyint(a);
    case Op::kSqrt: return std::sqrt(a);
    case Op::kExp: return std::exp(a);
    case Op::kExp2: return std::exp2(a);
    case Op::kLog: return std::log(a);
    case Op::kLog2: return std::log2(a);
    case Op::kSin: return std::sin(a);
    case Op::kCos: return std::cos(a);
    case Op::kTan: return std::tan(a);
    case Op::kTanh: return std::tanh(a);
    case Op::kAdd: return a + b;
    case Op::kSub: return a - b;
    case Op::kMul: return a * b;
    case Op::kDiv: return a / b;
    case Op::kMin: return std::isnan(a) || b < a || (a == b && std::signbit(b)) ? b : a;
    case Op::kMax: return std::isnan(a) || b > a || (a == b && std::signbit(a)) ? b : a;
    case Op::kPow: return std::pow(a, b);
    case Op::kFma: return std::fma(a, b, c);
    default: std::abort();  // the verifier allows no other on floats
  }
  // clang-format on
}

// Without bounds: the caller wraps it.
Wide IntegerResult(Op op, Type type, Wide a, Wide b) {
  const auto shift = static_cast<int>(BitsOf(type, b) % type.width());
  // clang-format off
  switch (op) {
    case Op::kNeg: return -a;
    case Op::kAbs: return a < 0 ? -a : a;
    case Op::kNot: return ~a;
    case Op::kPopcount: return std::popcount(BitsOf(type, a));
    case Op::kAdd: return a + b;
    case Op::kSub: return a - b;
    case Op::kMul: return BitsOf(type, a) * BitsOf(type, b);
    case Op::kDiv: return b == 0 ? 0 : a / b;
    case Op::kRem: return b == 0 ? a : a % b;
    case Op::kMin: return std::min(a, b);
    case Op::kMax: return std::max(a, b);
    case Op::kAnd: return a & b;
    case Op::kOr: return a | b;
    case Op::kXor: return a ^ b;
    case Op::kShl: return a << shift;
    case Op::kShr: return a >> shift;
    default: std::abort();  // the verifier allows no other on integers
  }
  // clang-format on
}

uint64_t CastResult(Type to, Type from, uint64_t bits) {
  if (!from.is_float()) {
    const Wide value = ValueOf(from, bits);
    if (to.is_bool()) return value != 0 ? 1 : 0;
    if (!to.is_float()) return BitsOf(to, value);
    const double near = to.width() == 32 ? static_cast<float>(value) : static_cast<double>(value);
    return FloatBits(to, near, static_cast<double>(value - static_cast<Wide>(near)));
  }
  const double value = FloatValue(from, bits);
  if (to.is_bool()) return value != 0 ? 1 : 0;
  if (to.is_float()) return to.scalar == from.scalar ? bits : FloatBits(to, value);
  if (std::isnan(value)) return 0;
  const Wide whole = static_cast<Wide>(std::clamp(value, -1e30, 1e30));
  return BitsOf(to, std::clamp(whole, Interval::Of(to).min, Interval::Of(to).max));
}

}  // namespace

bool IsNan(Type type, uint64_t bits) {
  return type.is_float() && std::isnan(FloatValue(type, bits));
}

uint64_t ReferenceResult(Op op, Type result, Type operand, uint64_t a, uint64_t b, uint64_t c) {
  if (op == Op::kSelect) return a != 0 ? b : c;
  if (op == Op::kBitcast) return a;
  if (op == Op::kCast) return CastResult(result, operand, a);
  if (!operand.is_float()) {
    const Wide x = ValueOf(operand, a), y = ValueOf(operand, b);
    if (Isa(op, OpClass::kCompare)) return Compares(op, x, y) ? 1 : 0;
    return BitsOf(result, IntegerResult(op, operand, x, y));
  }
  const double x = FloatValue(operand, a), y = FloatValue(operand, b), z = FloatValue(operand, c);
  if (Isa(op, OpClass::kCompare)) return Compares(op, x, y) ? 1 : 0;
  if (op == Op::kFma && operand.width() == 16) {
    // The product is exact, and so is the difference from the greater term.
    const double product = x * y, sum = product + z;
    return FloatBits(result, sum,
                     std::abs(product) > std::abs(z) ? (product - sum) + z : (z - sum) + product);
  }
  // A double has so many more bits than a type of 16 that rounding twice does no harm.
  return FloatBits(result, operand.width() == 32 ? FloatResult<float>(op, x, y, z)
                                                 : FloatResult<double>(op, x, y, z));
}

}  // namespace foldry::graph
