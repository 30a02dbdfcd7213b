#include "core/scalar/text.h"

#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/scalar/floats.h"

namespace foldry::scalar {
namespace {

template <typename Number, typename... Base>
std::optional<Number> ParseWhole(absl::string_view text, Base... base) {
  Number number{};
  const char* end = text.data() + text.size();
  const std::from_chars_result parsed = std::from_chars(text.data(), end, number, base...);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return number;
}

std::optional<uint64_t> ParseInteger(Type type, absl::string_view text) {
  const bool negative = absl::ConsumePrefix(&text, "-");
  const bool hexadecimal = absl::ConsumePrefix(&text, "0x");
  const std::optional<uint64_t> magnitude = ParseWhole<uint64_t>(text, hexadecimal ? 16 : 10);
  uint64_t largest = negative ? 0 : type.mask();
  if (type.kind == Kind::kSigned) largest = type.sign_bit() - (negative ? 0 : 1);
  if (!magnitude || *magnitude > largest) return std::nullopt;
  return (negative ? 0 - *magnitude : *magnitude) & type.mask();
}

std::optional<uint64_t> ParseFloat(Type type, absl::string_view text) {
  // Reading a float as a double first would round twice.
  const std::optional<double> value =
      type.width == 32 ? std::optional<double>(ParseWhole<float>(text)) : ParseWhole<double>(text);
  if (!value) return std::nullopt;
  const uint64_t bits = FromDouble(type, *value);
  const bool overflows = std::isfinite(*value) && !IsFinite(type, bits);
  const bool vanishes = *value != 0 && ToDouble(type, bits) == 0;
  if (overflows || vanishes) return std::nullopt;
  return bits;
}

std::string WhatFits(Type type) {
  if (type.kind == Kind::kBool) return "true or false";
  if (type.is_float()) return "a decimal number within its range, inf or nan";
  const uint64_t lowest = type.kind == Kind::kSigned ? type.sign_bit() : 0;
  return absl::StrCat("a whole number from ", Format(type, lowest), " to ",
                      Format(type, (lowest - 1) & type.mask()));
}

}  // namespace

absl::StatusOr<uint64_t> Parse(Type type, absl::string_view text) {
  const std::string lower = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  const absl::string_view word = absl::StripPrefix(lower, "+");
  std::optional<uint64_t> bits;
  if (type.kind == Kind::kBool) {
    if (word == "true" || word == "1") bits = 1;
    if (word == "false" || word == "0") bits = 0;
  } else {
    bits = type.is_float() ? ParseFloat(type, word) : ParseInteger(type, word);
  }
  if (bits) return *bits;
  return Invalid("\"", absl::Utf8SafeCEscape(text.substr(0, 80)), "\" does not fit ",
                 TypeName(type), "; give ", WhatFits(type));
}

std::string Format(Type type, uint64_t bits) {
  if (type.kind == Kind::kBool) return bits != 0 ? "true" : "false";
  if (type.kind == Kind::kSigned) return absl::StrCat(type.SignExtend(bits));
  if (type.kind == Kind::kUnsigned) return absl::StrCat(bits);
  const double value = ToDouble(type, bits);
  if (std::isnan(value)) return "nan";
  std::array<char, 32> text{};
  char* const limit = text.data() + text.size();
  char* const end = type.width == 64
                        ? std::to_chars(text.data(), limit, value).ptr
                        : std::to_chars(text.data(), limit, static_cast<float>(value)).ptr;
  return {text.data(), end};
}

}  // namespace foldry::scalar
