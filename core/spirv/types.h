// A module's types, and their measures.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "absl/types/span.h"
#include "core/base/index.h"
#include "core/base/plain_vector.h"
#include "core/scalar/type.h"
#include "core/spirv/grammar.h"

namespace foldry::spirv {

using Id = Index<struct IdTag>;
using TypeIndex = Index<struct TypeIndexTag>;

inline constexpr uint32_t kAbsent = ~uint32_t{0};
// Measures above this count as unknown.
inline constexpr uint32_t kMeasureLimit = 1 << 20;

enum class Shape : uint8_t {
  kOpaque,
  kScalar,
  kNumber,  // a number that we cannot compute with, such as bfloat16
  kPointer,
  kHandle,  // an image, a sampler, a tensor or whatever else a descriptor holds
  kVector,
  kMatrix,
  kArray,
  kRuntimeArray,
  kStruct,
};

// The alignment rounds its size up to 64 bytes, so that an index needs only a shift.
struct alignas(16) Type {
  Id id = 0;
  Shape shape = Shape::kOpaque;
  scalar::Type scalar;  // of a scalar or a number, or of a vector's lanes
  uint8_t depth = 0;    // saturating
  spv::StorageClass storage{};
  TypeIndex element = 0;  // or what a pointer points to
  uint32_t count = 0;     // elements or members; 0 where the length is not known
  Id length = 0;
  uint32_t first_member = 0;

  // Its leaves are the scalars in it, in order. Parts that cannot be counted or computed with have
  // none.
  uint32_t leaves = 0;
  // The scalars and vectors that a variable splits into.
  uint32_t units = 1;
  // The scalars that a signature lists, each array counting once.
  uint32_t fields = 1;
  // In bytes, with each scalar aligned to its own size.
  uint64_t size = 0;
  uint8_t alignment = 1;

  bool complete = false;      // its leaves are all of it
  bool storage_only = false;  // it needs a capability that the module lacks to be a constant
  bool promotable = false;    // an OpPhi may have this type, and it is shallow
  bool refers = false;        // it is, or holds, a pointer or a handle
  bool is_volatile = false;

  bool is_composite() const { return shape >= Shape::kVector; }
  bool is_aggregate() const { return shape >= Shape::kMatrix; }
  bool is_array() const { return shape == Shape::kArray || shape == Shape::kRuntimeArray; }
  // 1 for a scalar, and 0 for anything but scalars and their vectors.
  uint32_t lanes() const { return shape == Shape::kScalar || shape == Shape::kVector ? leaves : 0; }
};

struct Member {
  TypeIndex type = 0;
  uint32_t leaves_before = 0;
  uint32_t units_before = 0;
  uint32_t fields_before = 0;
  uint32_t name = 0;  // the OpMemberName
  uint32_t offset = 0;
  uint32_t matrix_stride = 0;
  uint32_t built_in = kAbsent;
  uint32_t location = kAbsent;
  uint32_t component = 0;
  bool has_offset = false;
  bool patch = false;
  bool row_major = false;
  bool non_writable = false;
};

// One element of a composite.
struct Part {
  TypeIndex type;
  uint32_t leaves_before;
  uint32_t units_before;
};

// Parts are declared before the composites that hold them, so only pointers form cycles.
class Types {
 public:
  explicit Types(Arena& arena) {
    types_.reserve(96, arena);
    members_.reserve(64, arena);
    types_.push_back({});
  }

  Types Copy(Arena& arena) const { return {types_, members_, arena}; }

  const Type& operator[](TypeIndex index) const { return types_[index]; }
  Type& operator[](TypeIndex index) { return types_[index]; }

  uint32_t size() const { return types_.size(); }

  // The caller describes it, and measures a composite. It stays where it is until the next call.
  Type& Add(Id id) { return types_.emplace_back(id); }
  void AddMember(TypeIndex type) { members_.emplace_back(type); }
  uint32_t member_count() const { return members_.size(); }

  absl::Span<const Member> MembersOf(const Type& type) const {
    return {members_.data() + type.first_member, type.shape == Shape::kStruct ? type.count : 0};
  }
  // Null unless `type` is a struct with that member.
  Member* FindMember(const Type& type, uint32_t index) {
    return index < MembersOf(type).size() ? &members_[type.first_member + index] : nullptr;
  }

  // Empty unless `type` is a composite that is known to have that element.
  std::optional<Part> PartOf(const Type& type, uint64_t index) const {
    if (!type.is_composite() || index >= type.count) return std::nullopt;
    if (type.shape == Shape::kStruct) {
      const Member& member = members_[type.first_member + index];
      return Part{member.type, member.leaves_before, member.units_before};
    }
    const Type& element = types_[type.element];
    const auto before = static_cast<uint32_t>(index);
    return Part{type.element, before * element.leaves, before * element.units};
  }

  // Derives a composite's measures from its parts, as is needed again when a length changes.
  void Measure(TypeIndex index);

 private:
  Types(std::span<const Type> types, std::span<const Member> members, Arena& arena) {
    types_.reserve(types.size(), arena);
    types_.Append(types);
    members_.reserve(members.size(), arena);
    members_.Append(members);
  }

  IndexedVector<TypeIndex, Type> types_;
  PlainVector<Member> members_;
};

}  // namespace foldry::spirv
