#include "core/scalar/text.h"

#include <cmath>

#include "core/scalar/floats.h"
#include "gtest/gtest.h"
#include "tests/scalar/samples.h"

namespace foldry::scalar {
namespace {

Type Named(const char* name) { return ParseType(name).value(); }

TEST(Text, ReadsWhatFits) {
  const std::tuple<const char*, const char*, uint64_t> cases[] = {
      {"bool", "true", 1},
      {"bool", "false", 0},
      {"i8", "-128", 0x80},
      {"u8", "255", 255},
      {"u16", "0x10", 16},
      {"u32", "010", 10},
      {"i64", "-9223372036854775808", uint64_t{1} << 63},
      {"u64", "18446744073709551615", ~uint64_t{0}},
      {"f16", "65504", 0x7BFF},
      {"f32", "1.5e3", 0x44BB8000},
      {"f32", "-0", 0x80000000},
      {"f32", "-inf", 0xFF800000},
      // Just above a tie: a reader that goes through a double rounds it down.
      {"f32", "1.00000005960464477539062500000001", 0x3F800001},
      {"f64", "0.1", 0x3FB999999999999A}};
  for (const auto& [type, text, bits] : cases) {
    EXPECT_EQ(Parse(Named(type), text).value_or(12345), bits) << type << " " << text;
  }
}

TEST(Text, RefusesWhatDoesNotAndNamesTheType) {
  const std::pair<const char*, const char*> cases[] = {
      {"bool", "2"},   {"i8", "128"},    {"i8", "-129"},
      {"u8", "256"},   {"u32", "-1"},    {"u32", "1.5"},
      {"u32", ""},     {"u32", "12abc"}, {"i32", "--1"},
      {"i32", "true"}, {"f16", "65520"}, {"f32", "1e39"},
      {"f32", "1,5"},  {"f64", "1e309"}, {"u64", "18446744073709551616"}};
  for (const auto& [type, text] : cases) {
    const absl::Status status = Parse(Named(type), text).status();
    EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument) << type << " " << text;
    EXPECT_NE(status.message().find(type), absl::string_view::npos) << status;
  }
}

TEST(Text, FormattedValuesReadBack) {
  std::mt19937_64 random(1);
  for (const char* name :
       {"bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "f32", "f64"}) {
    const Type type = Named(name);
    EXPECT_EQ(TypeName(type), name);
    for (int i = 0; i < 2000; ++i) {
      const uint64_t bits = SampleBits(type, random);
      if (type.is_float() && std::isnan(ToDouble(type, bits))) continue;
      ASSERT_EQ(Parse(type, Format(type, bits)).value_or(~bits), bits) << Format(type, bits);
    }
  }
}

}  // namespace
}  // namespace foldry::scalar
