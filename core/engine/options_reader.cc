#include "core/engine/options_reader.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <type_traits>

#include "core/base/printable.h"
#include "core/base/status.h"

namespace foldry::engine {
namespace {

// Vulkan's two structs, whose layout is fixed, so that the build needs none of its headers.
struct MapEntry {
  uint32_t constant_id;
  uint32_t offset;
  size_t size;
};

struct Specialization {
  uint32_t entry_count;
  const MapEntry* entries;
  size_t data_size;
  const char* data;
};

template <typename Value>
Value Load(const void* from, size_t size = sizeof(Value)) {
  Value value{};
  std::memcpy(&value, from, size);
  return value;
}

bool IsScalarSize(size_t size) { return size <= sizeof(uint64_t) && std::has_single_bit(size); }

absl::StatusOr<spirv::Level> LevelOf(const FoldryLevel& given) {
  // C lets an enum hold any number, and C++ does not.
  const auto level = Load<std::underlying_type_t<FoldryLevel>>(&given);
  if (level == FOLDRY_FOLD_ONLY) return spirv::Level::kFoldOnly;
  if (level == FOLDRY_OPTIMIZE_SPEED) return spirv::Level::kSpeed;
  if (level == FOLDRY_OPTIMIZE_SIZE) return spirv::Level::kSize;
  return Invalid("there is no optimisation level ", level, "; give a FoldryLevel");
}

}  // namespace

absl::Status OptionsReader::ReadSpecialization(const VkSpecializationInfo* given) {
  const auto info = Load<Specialization>(given);
  if (info.entry_count != 0 &&
      (info.entries == nullptr || (info.data == nullptr && info.data_size != 0)))
    return Invalid("the VkSpecializationInfo has map entries, so give pMapEntries and pData");
  for (uint32_t i = 0; i < info.entry_count; ++i) {
    const auto entry = Load<MapEntry>(info.entries + i);
    if (entry.size > info.data_size || entry.offset > info.data_size - entry.size) {
      return Invalid("specialisation constant ", entry.constant_id, " is given ", entry.size,
                     " bytes at offset ", entry.offset, "; keep them within the ", info.data_size,
                     " of pData");
    }
    // Another size fits no constant, which matters only if the module has this id.
    const uint64_t bits =
        IsScalarSize(entry.size) ? Load<uint64_t>(info.data + entry.offset, entry.size) : 0;
    spec_bits_.push_back({entry.constant_id, bits, entry.size});
  }
  std::ranges::sort(spec_bits_, {}, &spirv::SpecBits::spec_id);
  spec_bits_.erase(std::unique(spec_bits_.begin(), spec_bits_.end()), spec_bits_.end());
  const auto twice = std::ranges::adjacent_find(spec_bits_, {}, &spirv::SpecBits::spec_id);
  if (twice == spec_bits_.end()) return absl::OkStatus();
  return Invalid("specialisation constant ", twice->spec_id,
                 " has two map entries that differ; keep one");
}

absl::Status OptionsReader::ReadBoundField(const FoldryBoundField& given) {
  if (given.path == nullptr) return Invalid("a bound field's path is NULL; name the field");
  if (given.data == nullptr || !IsScalarSize(given.size)) {
    return Invalid("cannot bind ", Printable(given.path),
                   ": give the 1, 2, 4 or 8 bytes of one scalar");
  }
  bind_.push_back({.path = given.path,
                   .size = static_cast<uint32_t>(given.size),
                   .bits = Load<uint64_t>(given.data, given.size)});
  return absl::OkStatus();
}

absl::StatusOr<spirv::Options> OptionsReader::Read(const FoldryOptions& given) {
  FOLDRY_ASSIGN_OR_RETURN(const spirv::Level level, LevelOf(given.level));
  if ((given.bound_fields == nullptr && given.bound_field_count != 0) ||
      (given.keep_spec == nullptr && given.keep_spec_count != 0)) {
    return Invalid("a list in the options is NULL; give it, or make its count 0");
  }
  if (given.specialization != nullptr)
    FOLDRY_RETURN_IF_ERROR(ReadSpecialization(given.specialization));
  for (const FoldryBoundField& field : std::span(given.bound_fields, given.bound_field_count))
    FOLDRY_RETURN_IF_ERROR(ReadBoundField(field));
  for (const char* name : std::span(given.keep_spec, given.keep_spec_count)) {
    if (name == nullptr) return Invalid("keep_spec holds a NULL; name a constant, or \"all\"");
    keep_spec_.emplace_back(name);
  }
  return spirv::Options{.spec_bits = spec_bits_,
                        .keep_spec = keep_spec_,
                        .bind = bind_,
                        .entry = absl::NullSafeStringView(given.entry),
                        .max_workgroups = given.max_workgroups,
                        .level = level,
                        .strip_debug = given.strip_debug,
                        .keep_bindings = given.keep_bindings,
                        .with_signature = given.with_signature};
}

}  // namespace foldry::engine
