// A range must hold every result that its operands can give. The results come from Evaluate, which
// integer_test.cc holds against native arithmetic.
#include "core/scalar/range.h"

#include <bitset>

#include "gtest/gtest.h"
#include "tests/scalar/samples.h"

namespace foldry::scalar {
namespace {

// A set of bit patterns of at most 8 bits.
using Members = std::bitset<256>;

Members MembersOf(Type type, Range range) {
  const auto between = [](uint64_t low, uint64_t high) {
    return Members().set() >> (255 - high + low) << low;
  };
  if (range.first <= range.last) return between(range.first, range.last);
  return between(range.first, type.mask()) | between(0, range.last);
}

std::vector<Op> IntegerOps(Op first, Op last) {
  std::vector<Op> ops;
  for (int i = static_cast<int>(first); i <= static_cast<int>(last); ++i) {
    ops.push_back(static_cast<Op>(i));
  }
  return ops;
}

Type ResultType(Op op, Type operand) { return op >= Op::kEq && op <= Op::kSLe ? kBool : operand; }

// Tries `fixed` with every range of the type as the other operand, and every value in both.
void CheckAgainstEveryRange(Op op, Type type, Range fixed, bool fixed_is_first) {
  const Type result = ResultType(op, type);
  const Members operands = MembersOf(type, fixed);
  std::vector<Members> results_with(type.mask() + 1);
  for (uint64_t other = 0; other <= type.mask(); ++other) {
    for (uint64_t bits = 0; bits <= type.mask(); ++bits) {
      if (!operands[bits]) continue;
      const auto value = fixed_is_first ? Evaluate(op, result, type, bits, other)
                                        : Evaluate(op, result, type, other, bits);
      results_with[other] |= value ? Members().set(value->bits) : MembersOf(result, {1, 0});
    }
  }
  for (uint64_t first = 0; first <= type.mask(); ++first) {
    Members results;
    for (uint64_t span = 0; span <= type.mask(); ++span) {
      const Range other{first, (first + span) & type.mask()};
      results |= results_with[other.last];
      const Range got = fixed_is_first ? EvaluateRange(op, result, type, fixed, other)
                                       : EvaluateRange(op, result, type, other, fixed);
      if ((got.first | got.last) > result.mask() || (results & ~MembersOf(result, got)).any()) {
        FAIL() << "op " << static_cast<int>(op) << " of " << fixed.first << ".." << fixed.last
               << (fixed_is_first ? " and then " : " and before it ") << other.first << ".."
               << other.last << " gives " << got.first << ".." << got.last;
      }
    }
  }
}

// The arithmetic is the same at any width, and at 4 bits all pairs of ranges can be tried.
TEST(Ranges, AllPairsOfFourBits) {
  for (Op op : IntegerOps(Op::kAdd, Op::kSLe)) {
    for (uint64_t ends = 0; ends < 256; ++ends) {
      ASSERT_NO_FATAL_FAILURE(
          CheckAgainstEveryRange(op, Unsigned(4), {ends / 16, ends % 16}, true));
    }
  }
}

TEST(Ranges, AllOfEightBitsAgainstTheEdges) {
  for (Op op : IntegerOps(Op::kAdd, Op::kSLe)) {
    for (Range fixed : {Range{3, 3}, Range{1, 7}, Range{120, 130}, Range{250, 2}}) {
      ASSERT_NO_FATAL_FAILURE(CheckAgainstEveryRange(op, Unsigned(8), fixed, true));
      ASSERT_NO_FATAL_FAILURE(CheckAgainstEveryRange(op, Unsigned(8), fixed, false));
    }
  }
}

TEST(Ranges, AllOfEightBitsAsOneOperand) {
  for (Op op : IntegerOps(Op::kNeg, Op::kFindSMsb)) {
    ASSERT_NO_FATAL_FAILURE(CheckAgainstEveryRange(op, Unsigned(8), Range::Exactly(0), false));
  }
}

TEST(Ranges, WideRangesHoldSampledResults) {
  std::vector<Op> ops = IntegerOps(Op::kNeg, Op::kSLe);
  ops.insert(ops.end(), {Op::kUConvert, Op::kSConvert});
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 400'000; ++trial) {
    const Op op = ops[random() % ops.size()];
    const Type type = Unsigned(8 << random() % 4);
    const Type result = op >= Op::kUConvert ? Unsigned(8 << random() % 4) : ResultType(op, type);
    Range ranges[2];
    uint64_t values[2];
    for (int i = 0; i < 2; ++i) {
      const uint64_t first = SampleBits(type, random), span = SampleBits(type, random);
      const uint64_t offsets[] = {0, span, span / 2, std::min(span, SampleBits(type, random))};
      ranges[i] = {first, (first + span) & type.mask()};
      values[i] = (first + offsets[random() % 4]) & type.mask();
    }
    const Range got = EvaluateRange(op, result, type, ranges[0], ranges[1]);
    const auto value = Evaluate(op, result, type, values[0], values[1]);
    ASSERT_TRUE(value ? got.Contains(result, value->bits) : got.IsFull(result))
        << "trial " << trial << ", op " << static_cast<int>(op);
  }
}

TEST(Ranges, AUnionIsTheShortestThatHoldsBoth) {
  const Type type = Unsigned(4);
  for (uint64_t ends = 0; ends < 65536; ++ends) {
    const Range a{ends & 15, ends >> 4 & 15}, b{ends >> 8 & 15, ends >> 12};
    const uint64_t both = (MembersOf(type, a) | MembersOf(type, b)).to_ulong();
    uint64_t longest_gap = 0;
    for (uint64_t i = 0, gap = 0; i < 32; ++i) {
      gap = (both >> i % 16 & 1) != 0 ? 0 : gap + 1;
      longest_gap = std::max(longest_gap, gap);
    }
    const Members got = MembersOf(type, Union(type, a, b));
    ASSERT_EQ(got.to_ulong() & both, both) << ends;
    ASSERT_EQ(got.count(), 16 - longest_gap) << ends;
  }
}

// The full range is always sound, so these say that the answers are also useful.
TEST(Ranges, AreNoWiderThanTheyNeedBe) {
  const Type u8 = Unsigned(8), u32 = Unsigned(32);
  EXPECT_EQ(EvaluateRange(Op::kAdd, u8, u8, {250, 255}, {10, 10}), (Range{4, 9}));
  EXPECT_EQ(EvaluateRange(Op::kMul, u32, u32, {1, 65535}, {64, 64}), (Range{64, 65535 * 64}));
  EXPECT_EQ(EvaluateRange(Op::kUConvert, u8, u32, {200, 300}), (Range{200, 44}));
  EXPECT_EQ(EvaluateRange(Op::kSConvert, u32, u8, {254, 1}), (Range{0xFFFFFFFE, 1}));
  EXPECT_EQ(EvaluateRange(Op::kULt, kBool, u32, {0, 63}, {64, 64}), Range::Exactly(1));
  EXPECT_EQ(EvaluateRange(Op::kUDiv, u32, u32, {0, 63}, {64, 64}), Range::Exactly(0));
}

}  // namespace
}  // namespace foldry::scalar
