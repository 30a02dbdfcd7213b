#include "core/spirv/layout.h"

#include <algorithm>

namespace foldry::spirv {
namespace {

// Far above any offset, and low enough that a sum of two cannot wrap.
constexpr uint64_t kMostRoom = uint64_t{1} << 48;

uint64_t Times(uint64_t a, uint64_t b) {
  uint64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? kMostRoom : std::min(product, kMostRoom);
}

uint64_t Plus(uint64_t a, uint64_t b) { return std::min(a + b, kMostRoom); }

}  // namespace

Layout::Layout(const Module& module, const Types& types) : module_(module), types_(types) {
  measures_.reserve(types.size());
  for (TypeIndex type = 0; type < types.size(); ++type) measures_.push_back(Measure(type));
}

Layout::Measures Layout::Measure(TypeIndex index) const {
  const Type& type = types_[index];
  Measures measures{.innermost = index, .extent = type.size, .locations = 1};
  if (type.is_array()) {
    const Measures& element = measures_[type.element];
    uint64_t stride = module_.AnnotationOf(type.id).array_stride;
    if (stride == 0) stride = Extent(type.element);
    measures.innermost = element.innermost;
    measures.last_element = Plus(Times(std::max(type.count, 1U) - 1, stride), element.last_element);
    measures.padded = Times(type.count, stride);
    measures.locations = Times(std::max(type.count, 1U), element.locations);
  } else if (type.shape == Shape::kStruct) {
    measures.extent = measures.locations = 0;
    for (const Member& member : types_.MembersOf(type)) {
      measures.extent = std::max(measures.extent, Plus(member.offset, Extent(member.type, member)));
      measures.padded = std::max(measures.padded, Plus(member.offset, PaddedExtent(member.type)));
      measures.locations = Plus(measures.locations, Locations(member.type));
    }
  } else if (type.shape == Shape::kMatrix) {
    measures.locations = Times(type.count, Locations(type.element));
  } else if (type.size > 16) {
    measures.locations = 2;
  }
  return measures;
}

uint64_t Layout::Extent(TypeIndex type, const Member& member) const {
  if (types_[type].is_array() && types_[type].count == 0) return 0;
  const Measures& measures = measures_[type];
  const Type& inner = types_[measures.innermost];
  if (inner.shape != Shape::kMatrix || member.matrix_stride == 0 || inner.count == 0)
    return Plus(measures.last_element, measures_[measures.innermost].extent);
  const Type& column = types_[inner.element];
  const uint64_t last_column = Times(inner.count - 1, StrideOf(module_, inner, member, false));
  const uint64_t last_row = Times(column.count - 1, StrideOf(module_, column, member, true));
  return Plus(measures.last_element, last_column + last_row + types_[column.element].size);
}

uint32_t StrideOf(const Module& module, const Type& type, const Member& member, bool in_matrix) {
  const Type& element = module.types[type.element];
  if (type.shape == Shape::kMatrix)
    return member.row_major ? module.types[element.element].size : member.matrix_stride;
  if (type.shape == Shape::kVector)
    return in_matrix && member.row_major ? member.matrix_stride : element.size;
  return module.AnnotationOf(type.id).array_stride;
}

}  // namespace foldry::spirv
