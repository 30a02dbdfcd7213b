// Holds integer folding against C++'s own arithmetic on types of each width.
#include <algorithm>
#include <limits>
#include <optional>
#include <type_traits>

#include "core/scalar/evaluate.h"
#include "gtest/gtest.h"
#include "tests/scalar/samples.h"

namespace foldry::scalar {
namespace {

__extension__ using Int128 = __int128;

template <typename U>
uint64_t NativeUnary(Op op, U a) {
  constexpr int kWidth = std::numeric_limits<U>::digits;
  const Int128 x = static_cast<std::make_signed_t<U>>(a);  // NOLINT(bugprone-signed-char-misuse)
  int count = 0, lowest = -1, highest = -1, highest_unlike_sign = -1;
  uint64_t reversed = 0;
  for (int i = 0; i < kWidth; ++i) {
    const bool set = (a >> i & 1) != 0;
    if (set != (x < 0)) highest_unlike_sign = i;
    if (!set) continue;
    if (count++ == 0) lowest = i;
    highest = i;
    reversed |= uint64_t{1} << (kWidth - 1 - i);
  }
  const Int128 by_op[] = {-x,       -x - 1, x < 0 ? -x : x, (x > 0) - (x < 0),  count,
                          reversed, lowest, highest,        highest_unlike_sign};
  return static_cast<U>(by_op[static_cast<int>(op) - static_cast<int>(Op::kNeg)]);
}

template <typename U>
std::optional<U> NativeBinary(Op op, U a, U b) {
  using S = std::make_signed_t<U>;
  const auto x = static_cast<S>(a), y = static_cast<S>(b);
  const bool overflows = x == std::numeric_limits<S>::min() && y == -1;
  if (op >= Op::kUDiv && op <= Op::kSMod && b == 0) return std::nullopt;
  if ((op == Op::kSDiv || op == Op::kSRem || op == Op::kSMod) && overflows) return std::nullopt;
  if (op >= Op::kShl && op <= Op::kAShr && b >= sizeof(U) * 8) return std::nullopt;
  // clang-format off
  switch (op) {
    case Op::kAdd: return uint64_t{a} + b;
    case Op::kSub: return uint64_t{a} - b;
    case Op::kMul: return uint64_t{a} * b;
    case Op::kUDiv: return a / b;
    case Op::kSDiv: return x / y;
    case Op::kURem: return a % b;
    case Op::kSRem: return x % y;
    case Op::kSMod: return (Int128{x} % y + y) % y;
    case Op::kShl: return uint64_t{a} << b;
    case Op::kLShr: return a >> b;
    case Op::kAShr: return x >> b;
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
    default: return x <= y;
  }
  // clang-format on
}

template <typename U>
class Integers : public testing::Test {
 protected:
  static constexpr Type kType = Unsigned(sizeof(U) * 8);
  const std::vector<uint64_t> samples_ = IntegerSamples(kType);
};
using Widths = testing::Types<uint8_t, uint16_t, uint32_t, uint64_t>;
TYPED_TEST_SUITE(Integers, Widths);

TYPED_TEST(Integers, OneOperand) {
  for (int i = static_cast<int>(Op::kNeg); i <= static_cast<int>(Op::kFindSMsb); ++i) {
    const auto op = static_cast<Op>(i);
    for (uint64_t a : this->samples_) {
      ASSERT_EQ(Evaluate(op, this->kType, this->kType, a).value().bits,
                NativeUnary<TypeParam>(op, a))
          << "op " << i << " of " << a;
    }
  }
}

TYPED_TEST(Integers, TwoOperands) {
  for (int i = static_cast<int>(Op::kAdd); i <= static_cast<int>(Op::kSLe); ++i) {
    const auto op = static_cast<Op>(i);
    for (uint64_t a : this->samples_) {
      for (uint64_t b : this->samples_) {
        const auto got = Evaluate(op, op >= Op::kEq ? kBool : this->kType, this->kType, a, b);
        const auto want = NativeBinary<TypeParam>(op, a, b);
        if (got.has_value() != want.has_value() || (got && got->bits != *want)) {
          FAIL() << "op " << i << " of " << a << " and " << b;
        }
      }
    }
  }
}

TYPED_TEST(Integers, ConversionsExtendOrTruncate) {
  for (uint64_t a : this->samples_) {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse)
    const int64_t x = static_cast<std::make_signed_t<TypeParam>>(a);
    for (const Type to : {Unsigned(8), Unsigned(16), Unsigned(32), Unsigned(64)}) {
      ASSERT_EQ(Evaluate(Op::kUConvert, to, this->kType, a).value().bits, a & to.mask());
      ASSERT_EQ(Evaluate(Op::kSConvert, to, this->kType, a).value().bits, x & to.mask());
    }
  }
}

TEST(Shifts, ACountWiderThanTheValueIsNotTruncated) {
  EXPECT_FALSE(Evaluate(Op::kShl, Unsigned(8), Unsigned(8), 1, 256));
  EXPECT_FALSE(Evaluate(Op::kAShr, Unsigned(32), Unsigned(32), 1, uint64_t{1} << 32));
}

}  // namespace
}  // namespace foldry::scalar
