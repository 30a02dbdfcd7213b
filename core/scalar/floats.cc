#include "core/scalar/floats.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace foldry::scalar {
namespace {

constexpr int FractionBits(Type type) {
  if (type == kBfloat16) return 7;
  return type.width == 16 ? 10 : type.width == 32 ? 23 : 52;
}

constexpr uint64_t ExponentMask(Type type) {
  return type.sign_bit() - (uint64_t{1} << FractionBits(type));
}

constexpr int ExponentBias(Type type) {
  return static_cast<int>(ExponentMask(type) >> (FractionBits(type) + 1));
}

// For the two types of 16 bits, which C++ lacks.
double ShortToDouble(Type type, uint64_t bits) {
  const int places = FractionBits(type);
  const int exponent = static_cast<int>((bits & ExponentMask(type)) >> places);
  const uint64_t one = uint64_t{1} << places, fraction = bits & (one - 1);
  double magnitude = std::ldexp(static_cast<double>(exponent == 0 ? fraction : fraction + one),
                                std::max(exponent, 1) - ExponentBias(type) - places);
  if (!IsFinite(type, bits)) {
    magnitude = fraction == 0 ? std::numeric_limits<double>::infinity()
                              : std::numeric_limits<double>::quiet_NaN();
  }
  return (bits & type.sign_bit()) != 0 ? -magnitude : magnitude;
}

uint64_t ShortFromDouble(Type type, double value) {
  const int places = FractionBits(type), bias = ExponentBias(type);
  const uint64_t sign = std::signbit(value) ? type.sign_bit() : 0;
  const double magnitude = std::abs(value);
  const int exponent = std::max(std::ilogb(magnitude), 1 - bias);
  if (exponent > bias) return sign | ExponentMask(type);
  // The leading 1 of a normal value, and any carry out of the rounding, add to the exponent field.
  const auto significand =
      static_cast<uint64_t>(std::nearbyint(std::ldexp(magnitude, places - exponent)));
  return sign | ((static_cast<uint64_t>(exponent + bias - 1) << places) + significand);
}

}  // namespace

double ToDouble(Type type, uint64_t bits) {
  if (type.width == 64) return std::bit_cast<double>(bits);
  if (type.width == 32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return ShortToDouble(type, bits);
}

uint64_t FromDouble(Type type, double value) {
  if (std::isnan(value)) return ExponentMask(type) | (uint64_t{1} << (FractionBits(type) - 1));
  if (type.width == 64) return std::bit_cast<uint64_t>(value);
  if (type.width == 32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  return ShortFromDouble(type, value);
}

bool IsDenormal(Type type, uint64_t bits) {
  return (bits & ExponentMask(type)) == 0 && (bits & ~type.sign_bit()) != 0;
}

bool IsFinite(Type type, uint64_t bits) {
  return (bits & ExponentMask(type)) != ExponentMask(type);
}

}  // namespace foldry::scalar
