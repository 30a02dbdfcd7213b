#include "core/spirv/signature/type_names.h"

#include "absl/strings/str_cat.h"
#include "core/scalar/text.h"

namespace foldry::spirv {

std::string ScalarName(const Type& type) {
  if (type.shape == Shape::kPointer) return "pointer";
  if (type.shape == Shape::kStruct) return "struct";
  if (type.shape == Shape::kNumber && type.scalar.is_float() && type.scalar.width == 16)
    return "bf16";
  return type.shape == Shape::kScalar || type.shape == Shape::kNumber ? TypeName(type.scalar)
                                                                      : "opaque";
}

std::string StageTypeName(const Types& types, const Type* type) {
  std::string arrays;
  std::string lanes;
  for (; type->is_composite() && type->shape != Shape::kStruct; type = &types[type->element]) {
    const std::string count = type->count != 0 ? absl::StrCat(type->count) : "";
    absl::StrAppend(type->is_array() ? &arrays : &lanes, type->is_array() ? "[" : "x", count,
                    type->is_array() ? "]" : "");
  }
  return absl::StrCat(ScalarName(*type), lanes, arrays);
}

}  // namespace foldry::spirv
