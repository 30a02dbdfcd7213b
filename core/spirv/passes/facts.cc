#include "core/spirv/passes/facts.h"

#include <algorithm>

namespace foldry::spirv {

bool Facts::IsAll(Id id, uint64_t bits) const {
  if (!of_[id].is_constant()) return false;
  const uint32_t lanes = TypeOf(id).lanes();
  for (uint32_t i = 0; i < lanes; ++i) {
    if (LeafOf(id, i).first != bits) return false;
  }
  return lanes != 0;
}

Fact Facts::Share(const Type& type, uint32_t first) const {
  if (type.leaves == 0) return {};
  if (type.shape == Shape::kScalar)
    return Fact::Scalar(type.scalar, FromLeaf(type.scalar, leaves[first]));
  Fact fact = Fact::At(first);
  if (type.leaves > kMostLeaves) return fact;
  const Range* const begin = &leaves[first];
  const Range* const end = begin + type.leaves;
  if (std::all_of(begin, end, [](Range leaf) { return leaf == kAnything; })) return {};
  if (type.complete && std::all_of(begin, end, [](Range leaf) { return leaf.is_constant(); })) {
    fact.known = Known::kConstant;
  }
  return fact;
}

Fact Facts::Seal(const Type& type, uint32_t first) {
  const Fact fact = leaves.size() - first == type.leaves ? Share(type, first) : Fact{};
  if (fact.is_unknown() || type.shape == Shape::kScalar) leaves.resize(first);
  return fact;
}

bool Facts::Agree(const Type& type, const Fact& a, const Fact& b) const {
  if (a.known != b.known || a.base != b.base || a.offset != b.offset) return false;
  if (a.range == b.range) return true;
  if (!type.is_composite() || type.leaves > kMostLeaves) return false;
  const Range* first = &leaves[a.first_leaf()];
  return std::equal(first, first + type.leaves, &leaves[b.first_leaf()]);
}

Fact Facts::Join(const Type& type, const Fact& a, const Fact& b) {
  if (a.is_unknown() || b.is_unknown()) return {};
  if (a.range == b.range) return {.range = a.range, .known = a.known};
  if (type.shape == Shape::kScalar)
    return Fact::Scalar(type.scalar, Union(type.scalar, a.range, b.range));
  if (!type.is_composite() || !HasRoomFor(type)) return {};
  const uint32_t first = leaves.size();
  for (uint32_t i = 0; i < type.leaves; ++i) {
    const Range leaf = leaves[a.first_leaf() + i];
    leaves.push_back(leaf == leaves[b.first_leaf() + i] ? leaf : kAnything);
  }
  return Seal(type, first);
}

}  // namespace foldry::spirv
