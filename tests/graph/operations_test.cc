// What each operation means, and that the interpreter, folding and both back ends agree on it.
#include <gmock/gmock.h>

#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "core/scalar/floats.h"
#include "core/scalar/text.h"
#include "tests/graph/agreement.h"
#include "tests/support/vulkan.h"

namespace foldry::graph {
namespace {

using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using ::testing::HasSubstr;

struct Meaning {
  const char* expression;
  const char* type;
  const char* value;
};

constexpr Meaning kMeanings[] = {
    {"add 127:i8, 1", "i8", "-128"},
    {"mul 65535:u16, 65535", "u16", "1"},
    {"neg -128:i8", "i8", "-128"},
    {"abs -2147483648", "i32", "-2147483648"},
    {"div -7, 2", "i32", "-3"},
    {"rem -7, 2", "i32", "-1"},
    {"rem 7, -2", "i32", "1"},
    {"div 7, 0", "i32", "0"},
    {"rem 7, 0", "i32", "7"},
    {"div -2147483648, -1", "i32", "-2147483648"},
    {"rem -2147483648, -1", "i32", "0"},
    {"shl 1:u8, 9", "u8", "2"},
    {"shr -8, 33", "i32", "-4"},
    {"shr 4294967288:u32, 1", "u32", "2147483644"},
    {"popcount -1:i16", "i16", "16"},
    {"lt false, true", "bool", "true"},
    {"lt -1:i8, 1", "bool", "true"},
    {"gt 255:u8, 1", "bool", "true"},
    {"ne nan:f32, nan", "bool", "true"},
    {"le nan:f32, inf", "bool", "false"},
    {"min nan:f32, 2", "f32", "2"},
    {"min 0.0, -0.0", "f32", "-0"},
    {"max -0.0, 0.0", "f32", "0"},
    {"div -1.0, 0.0", "f32", "-inf"},
    {"round 2.5", "f32", "2"},
    {"round -3.5", "f32", "-4"},
    {"add 2048:f16, 1", "f16", "2048"},
    {"pow -2.0, 3.0", "f32", "-8"},
    {"cast i8 300", "i8", "44"},
    {"cast u16 -1:i16", "u16", "65535"},
    {"cast i8 300.0", "i8", "127"},
    {"cast u32 -1.5", "u32", "0"},
    {"cast i64 nan:f64", "i64", "0"},
    {"cast i64 -inf:f16", "i64", "-9223372036854775808"},
    {"cast bool 256", "bool", "true"},
    {"cast bool -0.0", "bool", "false"},
    {"cast f16 65520", "f16", "inf"},
    // Through f32 this would be a tie, and round down.
    {"cast f16 2049.00000001:f64", "f16", "2050"},
    {"bitcast u32 1.0", "u32", "1065353216"},
};

// Each result has a buffer, and Debian 12's lavapipe allows a kernel 32.
constexpr size_t kResultsPerKernel = 24;

void ExpectMeanings(absl::Span<const Meaning> meanings) {
  std::string declarations = "foldry-graph 1\n", body;
  Arguments arguments;
  for (const Meaning& meaning : meanings) {
    const size_t n = arguments.buffers.size();
    absl::SubstituteAndAppend(&declarations, "buffer @r$0 $1 slot $0 rank 0\n", n, meaning.type);
    absl::SubstituteAndAppend(&body, "%v$0 = $1\nstore @r$0, 0, %v$0\n", n, meaning.expression);
    arguments.buffers.push_back({std::string(8, '\0')});
  }
  const Contents results =
      ExpectAgreement(MustParse(declarations + "kernel k\n" + body + "end"), arguments);
  ASSERT_EQ(results.size(), meanings.size());
  for (size_t i = 0; i < results.size(); ++i) {
    const uint64_t bits = test::FromBytes<uint64_t>(results[i])[0];
    EXPECT_EQ(scalar::Format(ParseType(meanings[i].type)->scalar, bits), meanings[i].value)
        << meanings[i].expression;
  }
}

TEST(Operations, MeanWhatTheTableSays) {
  for (size_t first = 0; first < std::size(kMeanings); first += kResultsPerKernel) {
    ExpectMeanings(absl::MakeSpan(kMeanings).subspan(first, kResultsPerKernel));
  }
}

std::vector<uint64_t> EdgeValues(Type type) {
  std::vector<uint64_t> values;
  if (type.is_float()) {
    for (const double value :
         std::initializer_list<double>{0.0, -0.0, 1, -1, 0.5, -2.5, 3, 127.9, -129, 256, 0x1p31,
                                       -0x1p63, INFINITY, -INFINITY, NAN}) {
      values.push_back(scalar::FromDouble(type.scalar, value));
    }
    return values;
  }
  const uint64_t sign = type.scalar.sign_bit(), width = type.width();
  for (const uint64_t bits :
       std::initializer_list<uint64_t>{0, 1, 2, 7, ~0ULL, ~6ULL, sign, sign - 1, sign + 1, width,
                                       width - 1, 0x123456789ABCDEF1}) {
    values.push_back(bits & type.scalar.mask());
  }
  return values;
}

// Applies each line to all pairs of the values. A line makes %r, of that type, from %a and %b.
void ExpectAgreementOnPairs(Type type, const std::vector<uint64_t>& values,
                            absl::Span<const std::pair<Type, std::string>> lines,
                            const Ways& ways) {
  if (lines.size() > kResultsPerKernel) {
    ExpectAgreementOnPairs(type, values, lines.subspan(kResultsPerKernel), ways);
    lines = lines.first(kResultsPerKernel);
  }
  const size_t count = values.size();
  std::string text =
      absl::Substitute("foldry-graph 1\nbuffer @in $0 slot 0 rank 1\n", TypeName(type));
  std::string bytes;
  for (const uint64_t bits : values)
    bytes.append(reinterpret_cast<const char*>(&bits), type.lane_bytes());
  Arguments arguments{{Dense(bytes, {static_cast<uint32_t>(count)})}};
  std::string body = absl::Substitute(
      "kernel k size $0\nlaunch $0\n%i = workgroup_id x\n%j = local_id x\n%n = global_id x\n"
      "%a = load @in, %i\n%b = load @in, %j\n",
      count);
  for (const auto& [result, line] : lines) {
    const size_t slot = arguments.buffers.size();
    absl::SubstituteAndAppend(&text, "buffer @\"$0\" $1 slot $2 rank 1\n", line, TypeName(result),
                              slot);
    absl::SubstituteAndAppend(&body, "%r$0 = $1\nstore @\"$1\", %n, %r$0\n", slot, line);
    arguments.buffers.push_back(Dense(std::string(count * count * result.lane_bytes(), '\0'),
                                      {static_cast<uint32_t>(count * count)}));
  }
  ExpectAgreement(MustParse(text + body + "end"), arguments, ways);
}

constexpr const char* kScalarTypes[] = {"bool", "i8",  "i16", "i32", "i64", "u8",
                                        "u16",  "u32", "u64", "f16", "f32", "f64"};

class EachType : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Operations, EachType, testing::ValuesIn(kScalarTypes),
                         [](const auto& info) { return info.param; });

TEST_P(EachType, ExactOperationsAgreeAtTheEdges) {
  const Type type = *ParseType(GetParam());
  std::vector<std::pair<Type, std::string>> lines;
  for (size_t i = 0; i < kOpCount; ++i) {
    const auto op = static_cast<Op>(i);
    const bool compares = Isa(op, OpClass::kCompare);
    if (!Isa(op, OpClass::kUnary) && !Isa(op, OpClass::kBinary) && !compares) continue;
    if (!Has(op, type.is_bool() ? kBools : type.is_float() ? kFloats : kIntegers)) continue;
    if (Has(op, kApproximate)) continue;
    lines.emplace_back(
        compares ? kBool : type,
        absl::StrCat(Info(op).mnemonic, " %a", Isa(op, OpClass::kUnary) ? "" : " %b"));
  }
  for (const char* to : kScalarTypes)
    lines.emplace_back(*ParseType(to), absl::StrCat("cast ", to, " %a"));
  ExpectAgreementOnPairs(type, EdgeValues(type), lines, {});
}

TEST(Operations, ApproximateOnesAgreeClosely) {
  for (const Type type : {kF16, kF32, kF64}) {
    std::vector<std::pair<Type, std::string>> lines = {{type, "pow %a %b"}, {type, "fma %a %b %a"}};
    for (size_t i = 0; i < kOpCount; ++i) {
      const auto op = static_cast<Op>(i);
      if (Isa(op, OpClass::kMaths))
        lines.emplace_back(type, absl::StrCat(Info(op).mnemonic, " %a"));
    }
    std::vector<uint64_t> values;
    for (const double value : {0.1, 0.5, 1.0, 1.25, 2.0, 3.0}) {
      values.push_back(scalar::FromDouble(type.scalar, value));
    }
    ExpectAgreementOnPairs(type, values, lines,
                           {.vulkan = type != kF64, .tolerance = type == kF16 ? 2e-2 : 1e-4});
  }
  std::vector<uint64_t> special;
  for (const double value : std::initializer_list<double>{0.0, -0.0, 1, -1, 0.5, -0.5, 2, -2, 3, -3,
                                                          INFINITY, -INFINITY, NAN}) {
    special.push_back(scalar::FromDouble(kF32.scalar, value));
  }
  ExpectAgreementOnPairs(kF32, special, {{kF32, "pow %a %b"}}, {.tolerance = 1e-4});
}

TEST(Operations, EveryF16ConvertsAndRoundsInC) {
  const Program program = MustParse(R"(foldry-graph 1
    buffer @wide f32 slot 0 rank 1
    buffer @tie f16 slot 1 rank 1
    kernel k
      %i = loop 65536
        %bits = cast u16 %i
        %half = bitcast f16 %bits
        %wide = cast f32 %half
        store @wide, %i, %wide
        %wide_bits = bitcast u32 %wide
        %tie_bits = add %wide_bits, 4096
        %tie = bitcast f32 %tie_bits
        %rounded = cast f16 %tie
        store @tie, %i, %rounded
      end
    end)");
  ExpectAgreement(
      program,
      {{Dense(std::string(4 << 16, '\0'), {65536}), Dense(std::string(2 << 16, '\0'), {65536})}},
      {.vulkan = false});
}

TEST(Operations, SubgroupsExchangeValuesOnVulkan) {
  Arguments arguments{{Ints(std::vector<int32_t>(4 * 64))}};
  const auto sizes = CompileGraph(R"(foldry-graph 1
    buffer @out i32 slot 0 rank 1
    kernel k size 64
      %size = subgroup_size
      store @out, 0, %size
    end)",
                                  {});
  arguments.subgroup_size = test::FromBytes<int32_t>(RunVulkan(*sizes, arguments).value()[0])[0];
  const Contents results = ExpectAgreement(MustParse(R"(foldry-graph 1
    buffer @out i32 slot 0 rank 1
    kernel k size 64
      %id = local_id x
      %lane = subgroup_lane
      %next = add %lane, 1
      %neighbour = subgroup_shuffle %id, %next
      %leaves = eq %lane, 1
      if %leaves
        return
      end
      %sum = subgroup_add 10
      %low = lt %lane, 3
      %votes = subgroup_ballot %low
      %short = cast i32 %votes
      %a = splat i32x3 %neighbour
      %b = insert 1, %a, %sum
      %c = insert 2, %b, %short
      %at = mul %id, 4
      store @out, %at, %c
    end)"),
                                           arguments, {.c = false});
  const std::vector<int32_t> out = test::FromBytes<int32_t>(results.at(0));
  EXPECT_THAT(absl::MakeSpan(out).first(5),
              ElementsAre(1, 10 * (arguments.subgroup_size - 1), 0b101, 0, 0));
}

TEST(Operations, BackEndsRefuseByName) {
  EXPECT_THAT(CompileGraph(R"(foldry-graph 1
    buffer @out i32 slot 0 rank 1
    kernel sum size 8
      %sum = subgroup_add 1
      store @out, 0, %sum
    end)",
                           EmitOptions(v1::EMIT_C))
                  .status()
                  .ToString(),
              HasSubstr("kernel \"sum\" has subgroup_add, which C cannot express"));
  EXPECT_THAT(CompileGraph(R"(foldry-graph 1
    buffer @out f64 slot 0 rank 1
    kernel wave
      %y = sin 1:f64
      store @out, 0, %y
    end)",
                           {})
                  .status()
                  .ToString(),
              HasSubstr("kernel \"wave\" has sin of f64"));
}

TEST(Operations, FloatAtomicsAdd) {
  const Contents results = ExpectAgreement(MustParse(R"(foldry-graph 1
    buffer @sum f32 slot 0 rank 0
    kernel k size 8
      launch 5
      atomic_add @sum, 0, 0.25
    end)"),
                                           {{{test::ToBytes<float>({1})}}});
  EXPECT_THAT(test::FromBytes<float>(results.at(0)), ElementsAre(11));
}

TEST(Operations, AFailedAssertionIsReportedEverywhere) {
  constexpr absl::string_view kText = R"(foldry-graph 1
    buffer @out i32 slot 0 rank 1
    scalar @limit i32
    kernel k size 4
      %id = local_id x
      %fits = lt %id, @limit
      assert %fits
      barrier
      store @out, %id, 1
    end)";
  EXPECT_THAT(ExpectAgreement(MustParse(kText), {{Ints({0, 0, 0, 0})}, {4}}),
              ElementsAre(test::ToBytes<int32_t>({1, 1, 1, 1})));
  const Arguments failing{{Ints({0, 0, 0, 0})}, {3}};
  EXPECT_TRUE(absl::IsAborted(RunInterpreter(MustParse(kText), failing).status()));
  EXPECT_TRUE(absl::IsAborted(RunVulkan(*CompileGraph(kText, {}), failing).status()));
  EXPECT_EQ(RunC(*CompileGraph(kText, EmitOptions(v1::EMIT_C)), v1::ABI_HALIDE, failing).status(),
            absl::AbortedError("it returned -27"));
}

TEST(Operations, AReturnEndsALongLoopBeforeABarrier) {
  const Contents results = ExpectAgreement(MustParse(R"(foldry-graph 1
    buffer @out i32 slot 0 rank 1
    kernel k size 4
      %id = local_id x
      %odd = and %id, 1
      %trips = mul %odd, 2000000000
      %i = loop %trips
        %found = eq %i, %id
        if %found
          return
        end
        store @out, %id, %i
      end
      barrier
      store @out, %id, 9
    end)"),
                                           {{Ints({-1, -1, -1, -1})}});
  EXPECT_THAT(test::FromBytes<int32_t>(results.at(0)), ElementsAreArray({9, 0, 9, 2}));
}

}  // namespace
}  // namespace foldry::graph
