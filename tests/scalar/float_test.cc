// Holds float folding against the processor, and exactness against its inexact flag. Halves are
// held against the compiler's _Float16, which Clang has on x86 only from version 15.
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <optional>
#include <type_traits>
#include <utility>

#include "core/scalar/evaluate.h"
#include "core/scalar/floats.h"
#include "gtest/gtest.h"
#include "tests/scalar/samples.h"

namespace foldry::scalar {
namespace {

template <typename F>
F FloatOf(uint64_t bits) {
  F value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

template <typename F>
uint64_t BitsOf(F value) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return bits;
}

// Edges, small numbers with few digits (whose results are often exact or ties), and any bits.
template <typename F>
std::vector<uint64_t> FloatSamples(size_t count) {
  constexpr Type kType = Float(sizeof(F) * 8);
  const uint64_t infinity = BitsOf(static_cast<F>(INFINITY));
  const uint64_t least_normal = infinity & (0 - infinity);
  std::vector<uint64_t> samples;
  for (uint64_t bits : {uint64_t{0}, uint64_t{1}, least_normal - 1, least_normal, infinity - 1,
                        infinity, kType.sign_bit() - 1, BitsOf(F{1}), BitsOf(F{1}) + 1}) {
    samples.insert(samples.end(), {bits, bits | kType.sign_bit()});
  }
  std::mt19937_64 random(count);
  while (samples.size() < count) {
    samples.push_back(BitsOf(static_cast<F>((static_cast<int>(random() % 41) - 20) / 4.0)));
    samples.push_back(BitsOf(F{1}) + random() % (4 * least_normal));
    samples.push_back(random() & kType.mask());
  }
  return samples;
}

// `compute` does one operation that rounds at most once.
template <typename F, typename Compute>
testing::AssertionResult Agrees(const std::optional<Result>& got, Compute compute) {
  std::feclearexcept(FE_INEXACT);
  const volatile F computed = compute();
  const bool rounded = std::fetestexcept(FE_INEXACT) != 0;
  const F want = computed;
  if (!got) return testing::AssertionFailure() << "no result";
  const auto value = static_cast<double>(want);
  if (std::isnan(value) ? !std::isnan(static_cast<double>(FloatOf<F>(got->bits)))
                        : got->bits != BitsOf(want)) {
    return testing::AssertionFailure() << std::hex << got->bits << " for " << BitsOf(want);
  }
  // Calling an exact result rounded is safe, and allowed where the error is hard to compute.
  const bool ordinary = sizeof(F) < 8 && std::isnormal(value);
  if (got->exact ? rounded : !rounded && ordinary) {
    return testing::AssertionFailure() << "exact is " << got->exact;
  }
  return testing::AssertionSuccess();
}

// The float type comes wrapped, because _Float16 has no type_info for GoogleTest to name it by.
template <typename Wrapped>
class Floats : public testing::Test {
 protected:
  using F = typename Wrapped::type;
  static constexpr Type kType = Float(sizeof(F) * 8);
  // A type whose result rounds to F as the true result would.
  using Wide = std::conditional_t<sizeof(F) == 2, double, F>;

  static std::optional<Result> Apply(Op op, uint64_t a, uint64_t b = 0, uint64_t c = 0) {
    return Evaluate(op, kType, kType, a, b, c);
  }
  static bool Holds(Op op, uint64_t a, uint64_t b = 0) {
    return Evaluate(op, kBool, kType, a, b).value().bits == 1;
  }
};
#ifdef __FLT16_MANT_DIG__
using FloatTypes = testing::Types<std::type_identity<_Float16>, std::type_identity<float>,
                                  std::type_identity<double>>;
#else
using FloatTypes = testing::Types<std::type_identity<float>, std::type_identity<double>>;
#endif
TYPED_TEST_SUITE(Floats, FloatTypes);

TYPED_TEST(Floats, OneOperand) {
  using F = typename TypeParam::type;
  for (uint64_t a : FloatSamples<F>(3000)) {
    SCOPED_TRACE(a);
    const volatile typename TestFixture::Wide x = FloatOf<F>(a);
    ASSERT_TRUE(Agrees<F>(this->Apply(Op::kFNeg, a), [&] { return -x; }));
    ASSERT_TRUE(Agrees<F>(this->Apply(Op::kFAbs, a), [&] { return std::abs(x); }));
    ASSERT_TRUE(Agrees<F>(this->Apply(Op::kSqrt, a), [&] { return std::sqrt(x); }));
    const std::pair<Op, double> wholes[] = {{Op::kFloor, std::floor(x)},
                                            {Op::kCeil, std::ceil(x)},
                                            {Op::kTrunc, std::trunc(x)},
                                            {Op::kRoundEven, std::rint(x)},
                                            {Op::kFSign, x == 0 ? x : x / std::abs(x)}};
    for (const auto& whole : wholes) {
      if (whole.first == Op::kFSign && std::isinf(x)) continue;
      ASSERT_TRUE(Agrees<F>(this->Apply(whole.first, a), [&] { return whole.second; }));
    }
    ASSERT_EQ(this->Holds(Op::kIsNan, a), std::isnan(x));
    ASSERT_EQ(this->Holds(Op::kIsInf, a), std::isinf(x));
    ASSERT_EQ(IsFinite(this->kType, a), std::isfinite(x));
    ASSERT_EQ(IsDenormal(this->kType, a), sizeof(F) == 2 ? x != 0 && std::abs(x) < 0x1p-14
                                                         : std::fpclassify(x) == FP_SUBNORMAL);
  }
}

TYPED_TEST(Floats, TwoOperands) {
  using F = typename TypeParam::type;
  const std::vector<uint64_t> samples = FloatSamples<F>(120);
  for (uint64_t a : samples) {
    for (uint64_t b : samples) {
      SCOPED_TRACE(std::to_string(a) + " and " + std::to_string(b));
      const volatile typename TestFixture::Wide x = FloatOf<F>(a), y = FloatOf<F>(b);
      ASSERT_TRUE(Agrees<F>(this->Apply(Op::kFAdd, a, b), [&] { return x + y; }));
      ASSERT_TRUE(Agrees<F>(this->Apply(Op::kFSub, a, b), [&] { return x - y; }));
      ASSERT_TRUE(Agrees<F>(this->Apply(Op::kFMul, a, b), [&] { return x * y; }));
      ASSERT_TRUE(Agrees<F>(this->Apply(Op::kFDiv, a, b), [&] { return x / y; }));
      const bool unordered = std::isunordered(x, y);
      if (!unordered && (x != 0 || y != 0)) {
        ASSERT_TRUE(Agrees<F>(this->Apply(Op::kFMin, a, b), [&] { return std::fmin(x, y); }));
        ASSERT_TRUE(Agrees<F>(this->Apply(Op::kFMax, a, b), [&] { return std::fmax(x, y); }));
      }
      const bool ordered[] = {x == y, x < y || x > y, x < y, x <= y};
      for (int i = 0; i < 4; ++i) {
        const auto after = [i](Op first) { return static_cast<Op>(static_cast<int>(first) + i); };
        ASSERT_EQ(this->Holds(after(Op::kFOrdEq), a, b), ordered[i]);
        ASSERT_EQ(this->Holds(after(Op::kFUnordEq), a, b), ordered[i] || unordered);
      }
    }
  }
}

TYPED_TEST(Floats, MinimumAndMaximumOrderZerosAndPassOverNan) {
  const uint64_t minus_zero = this->kType.sign_bit(), nan = minus_zero - 1;
  const uint64_t one = BitsOf<typename TypeParam::type>(1);
  for (const auto& [low, high] : {std::pair(minus_zero, uint64_t{0}), {0, minus_zero}}) {
    EXPECT_EQ(this->Apply(Op::kFMin, low, high)->bits, minus_zero);
    EXPECT_EQ(this->Apply(Op::kFMax, low, high)->bits, 0U);
  }
  EXPECT_EQ(this->Apply(Op::kFMin, nan, one)->bits, one);
  EXPECT_EQ(this->Apply(Op::kFMax, one, nan)->bits, one);
}

TYPED_TEST(Floats, FusedMultiplyAddRoundsOnce) {
  using F = typename TypeParam::type;
  const std::vector<uint64_t> samples = FloatSamples<F>(42);
  for (uint64_t a : samples) {
    for (uint64_t b : samples) {
      for (uint64_t c : samples) {
        // The 64 digits of a long double hold the product of two halves and most sums with one.
        using Exact = std::conditional_t<sizeof(F) == 2, long double, F>;
        const volatile Exact x = FloatOf<F>(a), y = FloatOf<F>(b), z = FloatOf<F>(c);
        std::optional<Result> got = this->Apply(Op::kFma, a, b, c);
        // Only a claim of exactness is held to the flag: the product alone may have been rounded.
        const bool claimed = std::exchange(got.value().exact, true);
        const auto fma = [&] { return static_cast<F>(std::fma(x, y, z)); };
        const F want = fma();
        ASSERT_TRUE(Agrees<F>(got, [&] { return claimed ? fma() : want; }))
            << a << " * " << b << " + " << c;
      }
    }
  }
}

TYPED_TEST(Floats, Conversions) {
  using F = typename TypeParam::type;
  for (uint64_t bits : FloatSamples<double>(3000)) {
    const volatile double x = FloatOf<double>(bits);
    ASSERT_TRUE(Agrees<F>(Evaluate(Op::kFConvert, this->kType, Float(64), bits), [&] { return x; }))
        << x;
  }
  std::mt19937_64 random(1);
  for (int i = 0; i < 5000; ++i) {
    const volatile uint64_t a = SampleBits(Unsigned(64), random);
    const volatile long double as_unsigned = a, as_signed = static_cast<int64_t>(a);
    const auto from = [&](Op op) { return Evaluate(op, this->kType, Unsigned(64), a); };
    ASSERT_TRUE(Agrees<F>(from(Op::kUToF), [&] { return as_unsigned; })) << a;
    ASSERT_TRUE(Agrees<F>(from(Op::kSToF), [&] { return as_signed; })) << a;
  }
}

TYPED_TEST(Floats, OnlyWhatFitsBecomesAnInteger) {
  std::vector<uint64_t> samples = FloatSamples<typename TypeParam::type>(300);
  for (int power : {7, 8, 15, 16, 31, 32, 63, 64}) {
    const uint64_t edge = BitsOf(static_cast<typename TypeParam::type>(std::ldexp(1.0, power)));
    for (uint64_t bits : {edge - 1, edge, edge + 1}) {
      samples.insert(samples.end(), {bits, bits | this->kType.sign_bit()});
    }
  }
  for (const Type to : {Unsigned(8), Unsigned(16), Unsigned(32), Unsigned(64)}) {
    for (uint64_t a : samples) {
      const long double x =
          std::trunc(static_cast<long double>(FloatOf<typename TypeParam::type>(a)));
      const auto as_unsigned = Evaluate(Op::kFToU, to, this->kType, a);
      const auto as_signed = Evaluate(Op::kFToS, to, this->kType, a);
      const long double half = to.sign_bit();
      ASSERT_EQ(as_unsigned.has_value(), x >= 0 && x < 2 * half) << x;
      ASSERT_EQ(as_signed.has_value(), x >= -half && x < half) << x;
      ASSERT_TRUE(!as_unsigned || as_unsigned->bits == x) << x;
      ASSERT_TRUE(!as_signed || to.SignExtend(as_signed->bits) == x) << x;
    }
  }
}

#ifdef __FLT16_MANT_DIG__
TEST(Halves, EveryValueAndEveryMidpointConverts) {
  for (uint64_t bits = 0; bits < 0x7C00; ++bits) {
    const double value = FloatOf<_Float16>(bits);
    ASSERT_EQ(ToDouble(Float(16), bits), value);
    const double next = bits == 0x7BFF ? 65536 : static_cast<double>(FloatOf<_Float16>(bits + 1));
    const double middle = (value + next) / 2;
    for (double x : {value, -middle, std::nextafter(middle, 0), std::nextafter(middle, 1e9)}) {
      ASSERT_EQ(FromDouble(Float(16), x), BitsOf(static_cast<_Float16>(x))) << x;
    }
  }
}
#endif

}  // namespace
}  // namespace foldry::scalar
