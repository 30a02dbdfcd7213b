#include "core/spirv/types.h"

#include <algorithm>
#include <bit>

namespace foldry::spirv {
namespace {

// Passes may recurse on a promotable or complete type, so such types must be shallow.
constexpr uint8_t kShallowDepth = 16;
constexpr uint64_t kSizeLimit = uint64_t{1} << 48;

uint32_t Saturate(uint64_t count) { return std::min<uint64_t>(count, kMeasureLimit); }

uint64_t AlignUp(uint64_t size, uint64_t alignment) {
  // Dividing is slow, and only a width that no device has needs it.
  if (std::has_single_bit(alignment)) return (size + alignment - 1) & (0 - alignment);
  return (size + alignment - 1) / alignment * alignment;
}

}  // namespace

void Types::Measure(TypeIndex index) {
  Type& type = types_[index];
  type.leaves = type.units = type.fields = 0;
  type.size = 0;
  type.complete = type.promotable = type.count != 0;
  const auto hold = [&type](const Type& part, uint64_t times) {
    type.leaves = Saturate(type.leaves + part.leaves * times);
    type.units = Saturate(type.units + part.units * times);
    type.fields = Saturate(uint64_t{type.fields} + part.fields);
    uint64_t bytes = 0;
    if (__builtin_mul_overflow(part.size, times, &bytes) || bytes > kSizeLimit) bytes = kSizeLimit;
    type.size = std::min(AlignUp(type.size, part.alignment) + bytes, kSizeLimit);
    type.alignment = std::max(type.alignment, part.alignment);
    type.depth = std::max<int>(type.depth, std::min(part.depth, kShallowDepth) + 1);
    type.complete &= part.complete;
    type.promotable &= part.promotable;
    type.storage_only |= part.storage_only;
    type.refers |= part.refers;
    type.is_volatile |= part.is_volatile;
  };
  if (type.shape == Shape::kStruct) {
    for (uint32_t i = 0; i < type.count; ++i) {
      Member& member = members_[type.first_member + i];
      member.leaves_before = type.leaves;
      member.units_before = type.units;
      member.fields_before = type.fields;
      hold(types_[member.type], 1);
    }
  } else {
    hold(types_[type.element], type.count);
  }
  type.size = AlignUp(type.size, type.alignment);
  if (type.shape == Shape::kVector) type.units = 1;
  if (type.leaves == kMeasureLimit) type.leaves = 0;
  type.complete &= type.leaves != 0 && type.depth <= kShallowDepth;
  type.promotable &= type.depth <= kShallowDepth && !type.is_volatile;
}

}  // namespace foldry::spirv
