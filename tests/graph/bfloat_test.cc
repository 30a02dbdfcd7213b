// bf16 rounds once, to nearest even. The expected bits are worked out here, in whole numbers.
#include <gmock/gmock.h>

#include <bit>
#include <cmath>

#include "absl/strings/substitute.h"
#include "core/graph/ranges.h"
#include "core/graph/text.h"
#include "core/graph/wire.h"
#include "core/scalar/evaluate.h"
#include "tests/graph/agreement.h"
#include "tests/support/vulkan.h"

namespace foldry::graph {
namespace {

using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using ::testing::HasSubstr;

// The bits of the bf16 nearest to value * 2^scale, which must be a normal number.
uint16_t NearestBfloat(Wide value, int scale = 0) {
  Wide size = value < 0 ? -value : value;
  int dropped = 0;
  for (; size < 128; --scale) size *= 2;
  while (size >> dropped >= 256) ++dropped;
  const Wide step = Wide{1} << dropped, twice_rest = size % step * 2;
  Wide kept = size / step;
  if (twice_rest > step || (twice_rest == step && kept % 2 == 1)) ++kept;
  return (value < 0 ? 0x8000 : 0) + (134 + dropped + scale) * 128 + static_cast<int>(kept - 128);
}

// Stores the expression of %a, %b and %c, which are each `arity` consecutive inputs.
template <typename Input>
std::vector<uint16_t> BfloatResults(const char* type, const char* expression, int arity,
                                    const std::vector<Input>& inputs, const Ways& ways = {}) {
  const auto count = static_cast<uint32_t>(inputs.size() / arity);
  const Program program = MustParse(absl::Substitute(R"(foldry-graph 2
    buffer @in $0 slot 0 rank 1
    buffer @out bf16 slot 1 rank 1
    kernel k
      launch @out.extent.0
      %i = global_id x
      %first = mul %i, $2
      %second = add %first, $3
      %third = add %second, $3
      %a = load @in, %first
      %b = load @in, %second
      %c = load @in, %third
      %result = $1
      store @out, %i, %result
    end)",
                                                     type, expression, arity, arity / 3));
  const Arguments arguments{{Dense(test::ToBytes(inputs), {count * arity}),
                             Dense(std::string(count * sizeof(uint16_t), '\0'), {count})}};
  return test::FromBytes<uint16_t>(ExpectAgreement(program, arguments, ways).at(1));
}

template <typename Integer>
void ExpectIntegersRoundOnce(const char* name) {
  const Type type = *ParseType(name);
  std::vector<Integer> inputs;
  std::vector<uint16_t> expected;
  for (int shift = 0; shift < type.width(); ++shift) {
    for (const Wide tie : {257, 259, 511, -257, -259, -512}) {
      for (const int off : {-1, 0, 1}) {
        const Wide value = tie * (Wide{1} << shift) + off;
        if (!Interval::Of(type).Contains(value)) continue;
        inputs.push_back(static_cast<Integer>(value));
        expected.push_back(NearestBfloat(value));
        const scalar::Op op = type.is_signed() ? scalar::Op::kSToF : scalar::Op::kUToF;
        EXPECT_EQ(scalar::Evaluate(op, kBf16.scalar, type.scalar, BitsOf(type, value)).value().bits,
                  expected.back());
      }
    }
  }
  EXPECT_THAT(BfloatResults(name, "cast bf16 %a", 1, inputs), ElementsAreArray(expected)) << name;
}

TEST(Bfloat, IntegersRoundOnce) {
  ExpectIntegersRoundOnce<int32_t>("i32");
  ExpectIntegersRoundOnce<int64_t>("i64");
  ExpectIntegersRoundOnce<uint64_t>("u64");
}

TEST(Bfloat, DoublesRoundOnce) {
  std::vector<double> inputs = {0.0, -0.0, 1e300, -INFINITY, 1e-300, 0x1.ffp127, 0x1.fefffffffp127};
  std::vector<uint16_t> expected = {0, 0x8000, 0x7F80, 0xFF80, 0, 0x7F80, 0x7F7F};
  for (const int scale : {-160, -48, 0, 70}) {
    for (const int64_t tie : {257, 259, 511, -257, -259}) {
      for (const int off : {-1, 0, 1}) {
        const int64_t value = tie * (int64_t{1} << 40) + off;
        inputs.push_back(std::ldexp(static_cast<double>(value), scale));
        expected.push_back(NearestBfloat(value, scale));
      }
    }
  }
  EXPECT_THAT(BfloatResults("f64", "cast bf16 %a", 1, inputs), ElementsAreArray(expected));
}

TEST(Bfloat, FloatsRoundToEvenAndNansStay) {
  // The last five are denormal, which Vulkan may flush.
  const std::vector<uint32_t> inputs = {0x7F800001, 0xFFFFFFFF, 0x3F808000, 0x3F808001,
                                        0x3F818000, 0xFF7F8000, 0x00008000, 0x00008001,
                                        0x80018000, 0x007F8000, 0x00017FFF};
  const auto is_nan = testing::Truly([](uint16_t bits) { return (bits & 0x7FFF) > 0x7F80; });
  EXPECT_THAT(BfloatResults("f32", "cast bf16 %a", 1, inputs, {.vulkan = false}),
              ElementsAre(is_nan, is_nan, 0x3F80, 0x3F81, 0x3F82, 0xFF80, 0, 1, 0x8002, 0x80, 1));
  BfloatResults("f32", "cast bf16 %a", 1, std::vector(inputs.begin(), inputs.begin() + 6),
                {.c = false});
}

TEST(Bfloat, AFusedMultiplyAddRoundsOnce) {
  std::vector<uint16_t> inputs, expected;
  // 7 * 37 and 3 * 87 are ties, which an addend far too small for an f64 still breaks.
  for (const auto& [a, b] : {std::pair(7, 37), std::pair(3, 87), std::pair(-7, 37)}) {
    for (const int c : {-1, 1}) {
      inputs.insert(inputs.end(), {NearestBfloat(a), NearestBfloat(b), NearestBfloat(c, -90)});
      expected.push_back(NearestBfloat(a * b * (Wide{1} << 90) + c, -90));
    }
  }
  // Here the addend is the greater term, and the product is just off half its last place.
  for (const int c : {128, 129, -131}) {
    for (const auto& [a, b] : {std::pair(151, 217), std::pair(-151, 217), std::pair(145, 226)}) {
      inputs.insert(inputs.end(), {NearestBfloat(a), NearestBfloat(b), NearestBfloat(c, 16)});
      expected.push_back(NearestBfloat(Wide{a} * b + Wide{c} * 65536));
    }
  }
  EXPECT_THAT(BfloatResults("bf16", "fma %a, %b, %c", 3, inputs), ElementsAreArray(expected));
}

TEST(Bfloat, NeedsNoFeatureBetweenItsLoadsAndStores) {
  const Program program = MustParse(R"(foldry-graph 2
    buffer @x f32 slot 0 rank 0
    kernel k
      %wide = load @x, 0
      %narrow = cast bf16 %wide
      %sum = add %narrow, 1
      %back = cast f32 %sum
      store @x, 0, %back
    end)");
  const Contents contents = ExpectAgreement(program, {{{test::ToBytes(std::vector{257.5F})}}});
  EXPECT_THAT(test::FromBytes<float>(contents.at(0)), ElementsAre(260));
  const std::vector<uint32_t> words = test::FromBytes<uint32_t>(
      CompileGraph(WriteWire(program), EmitOptions(v1::EMIT_SPIRV)).value().artifact);
  constexpr uint32_t kCapability = 2 << 16 | 17, kInt16 = 22;
  for (size_t at = 5; words[at] == kCapability; at += 2) EXPECT_NE(words[at + 1], kInt16);
}

TEST(Bfloat, IsNotInVersion1) {
  for (const char* line : {"buffer @x bf16x2 slot 0 rank 0\nkernel k", "scalar @x bf16\nkernel k",
                           "kernel k\n%x = cast bf16 1", "kernel k\n%x = neg 1:bf16"}) {
    const std::string rest = absl::StrCat("\n", line, "\nend");
    EXPECT_THAT(ParseText("foldry-graph 1" + rest).status().ToString(),
                HasSubstr("is not in version 1; start the graph with \"foldry-graph 2\""));
    EXPECT_TRUE(ParseText("foldry-graph 2" + rest).ok());
  }
}

}  // namespace
}  // namespace foldry::graph
