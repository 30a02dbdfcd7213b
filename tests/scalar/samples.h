// Operands for the scalar tests.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "core/scalar/type.h"

namespace foldry::scalar {

constexpr Type Unsigned(int width) { return {Kind::kUnsigned, static_cast<uint8_t>(width)}; }
constexpr Type Float(int width) { return {Kind::kFloat, static_cast<uint8_t>(width)}; }

// Bits of any magnitude, often next to a power of two or its negative.
inline uint64_t SampleBits(Type type, std::mt19937_64& random) {
  const uint64_t shift = random() % type.width;
  uint64_t bits = (random() & type.mask()) >> shift;
  if (random() % 2 == 0) bits = (uint64_t{1} << shift) + random() % 5 - 2;
  return (random() % 3 == 0 ? 0 - bits : bits) & type.mask();
}

// Every value of 8 bits; for a wider type, the edges and a seeded sample.
inline std::vector<uint64_t> IntegerSamples(Type type) {
  const uint64_t width = type.width;
  std::vector<uint64_t> samples = {
      0, 1, 2, width - 1, width, type.sign_bit() - 1, type.sign_bit(), type.mask()};
  std::mt19937_64 random(width);
  if (width == 8) samples.clear();
  while (samples.size() < (width == 8 ? 256U : 100U)) {
    samples.push_back(width == 8 ? samples.size() : SampleBits(type, random));
  }
  return samples;
}

}  // namespace foldry::scalar
