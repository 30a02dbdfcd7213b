// What is known of each value in one variant.
#pragma once

#include <cstdint>
#include <span>

#include "core/base/plain_vector.h"
#include "core/scalar/range.h"
#include "core/spirv/module.h"

namespace foldry::spirv {

using scalar::Range;

// A leaf is one scalar of a composite. This is the range of an unknown one, whatever its width.
inline constexpr Range kAnything{0, ~uint64_t{0}};
// Larger composites are not built up leaf by leaf, nor turned into constants.
inline constexpr uint32_t kMostLeaves = 256;

enum class Known : uint16_t { kNothing, kSomething, kConstant };

// A fact is read by the type of the id that it belongs to, so it may only move between ids of one
// type. A scalar's `range` holds its value. For a composite, or a pointer's pointee, `range.first`
// is where its leaves start in Facts::leaves. See untyped.h for an untyped pointer.
struct Fact {
  Range range;
  // The value is `base + offset`, which decides comparisons that ranges alone cannot.
  Id base = 0;
  int32_t offset = 0;
  Id same_as = 0;  // an operand that may take its place
  Known known = Known::kNothing;
  uint16_t visits = 0;

  bool is_constant() const { return known == Known::kConstant; }
  bool is_unknown() const { return known == Known::kNothing; }
  uint32_t first_leaf() const { return range.first; }

  static Fact Scalar(scalar::Type type, Range range) {
    if (range.is_constant())
      return {.range = {range.first, range.first}, .known = Known::kConstant};
    if (range.IsFull(type) || type.is_float()) return {};
    return {.range = {range.first, range.last}, .known = Known::kSomething};
  }
  static Fact At(uint32_t first_leaf) {
    return {.range = {first_leaf, 0}, .known = Known::kSomething};
  }
};

class Facts {
 public:
  // Nothing is known yet.
  Facts(const Module& module, Arena& arena)
      : types(module.types.Copy(arena)), defs_(module.defs.data()), of_(module.defs.size(), arena) {
    leaves.reserve(256, arena);
  }

  const Type& TypeOf(Id id) const { return types[defs_[id].type]; }

  Fact& operator[](Id id) { return of_[id]; }
  const Fact& operator[](Id id) const { return of_[id]; }

  std::span<const Fact> by_id() const { return of_; }

  // The range of a scalar, which is of `type`.
  Range RangeOf(Id id, scalar::Type type) const {
    return of_[id].is_unknown() ? Range::Full(type) : of_[id].range;
  }
  // Leaf `index` of a composite that has it, or a scalar's value whatever the index.
  Range LeafOf(Id id, uint32_t index) const {
    const Fact& fact = of_[id];
    if (fact.is_unknown()) return kAnything;
    return TypeOf(id).shape == Shape::kScalar ? fact.range : leaves[fact.first_leaf() + index];
  }
  // Whether `id` is a scalar or a vector with `bits` in every lane.
  bool IsAll(Id id, uint64_t bits) const;
  // The earliest id that is known to hold the same bits.
  Id OriginalOf(Id id) const {
    return of_[id].base != 0 && of_[id].offset == 0 ? of_[id].base : id;
  }
  // Whether `id` is an integer constant.
  bool IsIndex(Id id) const {
    const Type& type = TypeOf(id);
    return of_[id].is_constant() && type.shape == Shape::kScalar && type.scalar.is_integer();
  }

  // Whether a value of this type can be given new leaves. Their total is bounded too.
  bool HasRoomFor(const Type& type) const {
    return type.leaves != 0 && type.leaves <= kMostLeaves &&
           leaves.size() < kBaseRoom + kRoomPerId * of_.size();
  }
  // The fact of a value of `type` whose leaves are already there, from `first` on, and will not
  // change.
  Fact Share(const Type& type, uint32_t first) const;
  // The same for the leaves from `first` to the end, which are dropped if the fact needs none.
  Fact Seal(const Type& type, uint32_t first);

  // Whether two facts of `type` say the same of the value, `same_as` aside.
  bool Agree(const Type& type, const Fact& a, const Fact& b) const;
  // What holds of both, without `base` and `same_as`.
  Fact Join(const Type& type, const Fact& a, const Fact& b);

  PlainVector<Range> leaves;
  // The module's types, with the array lengths of this variant.
  Types types;

 private:
  static constexpr size_t kBaseRoom = 1 << 18;
  static constexpr size_t kRoomPerId = 8;

  const Def* defs_;
  IndexedVector<Id, Fact> of_;
};

inline Range ToLeaf(scalar::Type type, Range range) {
  return range.IsFull(type) || (type.is_float() && !range.is_constant()) ? kAnything : range;
}

inline Range FromLeaf(scalar::Type type, Range leaf) {
  return {leaf.first & type.mask(), leaf.last & type.mask()};
}

}  // namespace foldry::spirv
