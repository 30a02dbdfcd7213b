#include "core/scalar/type.h"

namespace foldry::scalar {

std::string TypeName(Type type) {
  if (type.kind == Kind::kBool) return "bool";
  if (type == kBfloat16) return "bf16";
  const char letter = type.is_float() ? 'f' : type.kind == Kind::kSigned ? 'i' : 'u';
  return letter + std::to_string(type.width);
}

std::optional<Type> ParseType(absl::string_view name) {
  if (name == "bool") return kBool;
  if (name == "bf16") return kBfloat16;
  if (name.empty()) return std::nullopt;
  const char letter = name.front();
  if (letter != 'i' && letter != 'u' && letter != 'f') return std::nullopt;
  const Kind kind = letter == 'f' ? Kind::kFloat : letter == 'i' ? Kind::kSigned : Kind::kUnsigned;
  name.remove_prefix(1);
  if (name == "8" && kind != Kind::kFloat) return Type{kind, 8};
  if (name == "16") return Type{kind, 16};
  if (name == "32") return Type{kind, 32};
  if (name == "64") return Type{kind, 64};
  return std::nullopt;
}

}  // namespace foldry::scalar
