#include "core/scalar/floats.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace foldry::scalar {
namespace {

constexpr int FractionBits(Type type) { return type.width == 16 ? 10 : type.width == 32 ? 23 : 52; }

constexpr uint64_t ExponentMask(Type type) {
  return type.sign_bit() - (uint64_t{1} << FractionBits(type));
}

double HalfToDouble(uint64_t bits) {
  const int exponent = static_cast<int>((bits >> 10) & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  double magnitude =
      std::ldexp(exponent == 0 ? fraction : fraction + 1024, std::max(exponent, 1) - 25);
  if (exponent == 31) {
    magnitude = fraction == 0 ? std::numeric_limits<double>::infinity()
                              : std::numeric_limits<double>::quiet_NaN();
  }
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

uint64_t HalfFromDouble(double value) {
  const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  const double magnitude = std::abs(value);
  if (magnitude >= 65520) return sign | 0x7C00;
  const int exponent = magnitude < 0x1p-14 ? -14 : std::ilogb(magnitude);
  // The leading 1 of a normal value, and any carry out of the rounding, add to the exponent field.
  const auto significand =
      static_cast<uint64_t>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
  return sign | ((static_cast<uint64_t>(exponent + 14) << 10) + significand);
}

}  // namespace

double ToDouble(Type type, uint64_t bits) {
  if (type.width == 64) return std::bit_cast<double>(bits);
  if (type.width == 32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return HalfToDouble(bits);
}

uint64_t FromDouble(Type type, double value) {
  if (std::isnan(value)) return ExponentMask(type) | (uint64_t{1} << (FractionBits(type) - 1));
  if (type.width == 64) return std::bit_cast<uint64_t>(value);
  if (type.width == 32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  return HalfFromDouble(value);
}

bool IsDenormal(Type type, uint64_t bits) {
  return (bits & ExponentMask(type)) == 0 && (bits & ~type.sign_bit()) != 0;
}

bool IsFinite(Type type, uint64_t bits) {
  return (bits & ExponentMask(type)) != ExponentMask(type);
}

}  // namespace foldry::scalar
