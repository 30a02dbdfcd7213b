// Spells folded values as constant instructions.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "core/base/hash_map.h"
#include "core/base/plain_vector.h"
#include "core/spirv/module.h"
#include "core/spirv/passes/facts.h"

namespace foldry::spirv {

// The module's plain scalar constants, by type and bits.
class ScalarIndex {
 public:
  ScalarIndex(const Module& module, Arena& arena);

  void Add(TypeIndex type, uint64_t bits, Id id);
  // May give 0 for a constant that is there, which only costs a second declaration.
  Id Find(TypeIndex type, uint64_t bits) const;

 private:
  struct Entry {
    uint64_t bits;
    TypeIndex type;
    Id id;
  };

  size_t SlotOf(TypeIndex type, uint64_t bits) const;

  PlainVector<Entry> entries_;
};

// Appends an OpConstant, or an OpConstantTrue or OpConstantFalse. With `open`, appends their
// OpSpecConstant forms.
void SpellScalar(const Type& type, Id id, uint64_t bits, bool open, PlainVector<uint32_t>& words);

class ConstantPool {
 public:
  // Constants are taken from `existing` where it has them, unless it is null. New ids start at
  // `first_id`.
  ConstantPool(const Types& types, const ScalarIndex* existing, Id first_id, Arena& arena)
      : types_(&types), existing_(existing), next_id_(first_id) {
    words.reserve(256, arena);
    borrowed.reserve(64, arena);
  }

  // The constant of a complete type with these leaves.
  Id Get(TypeIndex type, const Range* leaves);
  // Declares that constant, which is a composite, as `id`.
  void Declare(Id id, TypeIndex type, const Range* leaves);

  Id next_id() const { return next_id_; }

  PlainVector<uint32_t> words;  // the declarations, each after its parts
  PlainVector<Id> borrowed;     // from `existing`

 private:
  std::vector<uint32_t> Parts(TypeIndex type, const Range* leaves);
  void SpellComposite(Id id, const std::vector<uint32_t>& parts);

  const Types* types_;
  const ScalarIndex* existing_;
  Id next_id_;
  HashMap<std::pair<TypeIndex, uint64_t>, Id> scalars_;
  HashMap<std::vector<uint32_t>, Id> composites_;
};

// The leaves of a constant.
inline const Range* LeavesOf(const Facts& facts, Id id) {
  return facts.TypeOf(id).is_composite() ? &facts.leaves[facts[id].first_leaf()] : &facts[id].range;
}

}  // namespace foldry::spirv
