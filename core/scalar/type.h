// Scalar types. A constant is a type and 64 bits, of which those above the type's width are 0.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace foldry::scalar {

enum class Kind : uint8_t { kBool, kSigned, kUnsigned, kFloat, kBfloat };

struct Type {
  Kind kind = Kind::kBool;
  uint8_t width = 1;  // 1 for bool, 8 to 64 for integers, 16 to 64 for floats

  constexpr bool is_integer() const { return kind == Kind::kSigned || kind == Kind::kUnsigned; }
  constexpr bool is_float() const { return kind >= Kind::kFloat; }
  constexpr uint64_t mask() const { return ~uint64_t{0} >> (64 - width); }
  constexpr uint64_t sign_bit() const { return uint64_t{1} << (width - 1); }
  constexpr int64_t SignExtend(uint64_t bits) const {
    return static_cast<int64_t>((bits ^ sign_bit()) - sign_bit());
  }
  friend constexpr bool operator==(Type, Type) = default;
};

inline constexpr Type kBool{Kind::kBool, 1};
// The upper half of an f32: its range, with 8 bits of precision.
inline constexpr Type kBfloat16{Kind::kBfloat, 16};

// "bool", "i8" to "i64", "u8" to "u64", "f16" to "f64", "bf16".
std::string TypeName(Type type);
std::optional<Type> ParseType(absl::string_view name);

}  // namespace foldry::scalar
