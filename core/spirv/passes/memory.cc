#include "core/spirv/passes/memory.h"

#include <algorithm>

#include "core/spirv/passes/untyped.h"

namespace foldry::spirv {
namespace {

// Every pattern, like kAnything, but in a spelling that no fact has.
constexpr Range kUnwritten{~uint64_t{0}, ~uint64_t{0} - 1};
// Each change revisits all of an object's loads.
constexpr uint8_t kMostObjectChanges = 32;

}  // namespace

Fact Memory::Declare(const Inst& variable) {
  const ObjectIndex index = dependencies_.object_of[variable.result];
  const Object& object = dependencies_.objects[index];
  if (!object.tracked || !object.is_own || !dependencies_.loads.Has(index)) return {};
  const TypeIndex content = facts_.TypeOf(variable.result).element;
  const Type& type = facts_.types[content];
  Id initializer = variable.size > 1 ? module_.words[variable.at + 1] : 0;
  if (module_.defs[initializer].type != content || module_.defs[initializer].Is(Def::kLocal))
    initializer = 0;

  if (!object.shared && !dependencies_.stores.Has(index)) {
    const Fact& value = facts_[initializer];
    if (value.is_unknown() || type.leaves == 0) return {};
    if (type.is_composite()) return Fact::At(value.first_leaf());
    facts_.leaves.push_back(value.range);
    return Fact::At(facts_.leaves.size() - 1);
  }

  Cells& cells = cells_[index];
  if (cells.leaves.size() == 0) cells.lost |= !facts_.HasRoomFor(type);
  if (cells.lost) return {};
  if (cells.leaves.size() == 0) {
    cells.leaves.first = facts_.leaves.size();
    cells.leaves.limit = cells.leaves.first + type.leaves;
    facts_.leaves.resize(cells.leaves.limit, kUnwritten);
  }
  cells.initializer = initializer;
  if (!object.is_local && !object.shared) {
    cells.is_assumed = true;
    cells.first_assumption = assumptions_.size();
    assumptions_.resize(assumptions_.size() + type.leaves, index);
  } else if (initializer != 0 || !object.is_local) {
    bool widened = false;
    for (const uint32_t leaf : cells.leaves)
      widened |= Merge(index, leaf, InitialLeaf(cells, leaf));
    if (widened) NoteChange(index);
  }
  return Fact::At(cells.leaves.first);
}

bool Memory::PointsAt(Id pointer, TypeIndex type) const {
  const Type& pointer_type = facts_.TypeOf(pointer);
  return !facts_[pointer].is_unknown() && pointer_type.shape == Shape::kPointer &&
         pointer_type.element == type;
}

Range Memory::InitialLeaf(const Cells& cells, uint32_t leaf) const {
  return facts_.LeafOf(cells.initializer, leaf - cells.leaves.first);
}

Fact Memory::Load(Id pointer, TypeIndex type_index) {
  if (!PointsAt(pointer, type_index)) {
    const Type& pointer_type = facts_.TypeOf(pointer);
    const bool is_untyped = pointer_type.shape == Shape::kPointer && pointer_type.element == 0;
    if (!is_untyped || facts_[pointer].is_unknown()) return {};
    return LoadUntyped(module_, facts_, pointer, type_index);
  }
  const Type& type = facts_.types[type_index];
  const uint32_t source = facts_[pointer].first_leaf();
  const Cells& cells = cells_[dependencies_.object_of[pointer]];
  if (cells.leaves.size() == 0) return facts_.Share(type, source);
  if (cells.lost || !facts_.HasRoomFor(type) || source < cells.leaves.first ||
      source + type.leaves > cells.leaves.limit) {
    return {};
  }
  const uint32_t first = facts_.leaves.size();
  for (const uint32_t leaf : Indices{source, source + type.leaves}) {
    if (facts_.leaves[leaf] == kUnwritten) facts_.leaves[leaf] = InitialLeaf(cells, leaf);
    facts_.leaves.push_back(Range{facts_.leaves[leaf]});
  }
  return facts_.Seal(type, first);
}

bool Memory::Merge(ObjectIndex object, uint32_t leaf, Range value) {
  if (dependencies_.objects[object].is_local && !value.is_constant()) value = kAnything;
  Range& cell = facts_.leaves[leaf];
  // No load has seen an unwritten cell.
  if (cell == kUnwritten) cell = value;
  if (cell == value || cell == kAnything) return false;
  cell = kAnything;
  return true;
}

void Memory::Store(Id pointer, TypeIndex type_index, const Fact& value) {
  const ObjectIndex object = dependencies_.object_of[pointer];
  const Cells& cells = cells_[object];
  if (cells.lost) return;
  const Type& type = facts_.types[type_index];
  const uint32_t target = facts_[pointer].first_leaf();
  if (cells.leaves.size() == 0 || !PointsAt(pointer, type_index) || target < cells.leaves.first ||
      target + type.leaves > cells.leaves.limit) {
    return Lose(object);
  }
  bool widened = false;
  for (uint32_t i = 0; i < type.leaves; ++i) {
    Range leaf = kAnything;
    if (!value.is_unknown())
      leaf = type.is_composite() ? facts_.leaves[value.first_leaf() + i] : value.range;
    widened |= Merge(object, target + i, leaf);
  }
  if (widened) NoteChange(object);
}

void Memory::NoteChange(ObjectIndex object) {
  if (!changed.empty() && changed.back() == object) return;
  if (++cells_[object].changes > kMostObjectChanges) return Lose(object);
  changed.push_back(object);
}

void Memory::Lose(ObjectIndex object) {
  Cells& cells = cells_[object];
  if (!cells.lost && cells.leaves.size() != 0) changed.push_back(object);
  cells.lost = true;
}

Indices Memory::AssumptionsOf(Id pointer) const {
  const Cells& cells = cells_[dependencies_.object_of[pointer]];
  if (!cells.is_assumed || cells.lost || facts_[pointer].is_unknown()) return {};
  const uint32_t first = facts_[pointer].first_leaf();
  const uint32_t count = facts_.types[facts_.TypeOf(pointer).element].leaves;
  if (first < cells.leaves.first || first + count > cells.leaves.limit) return {};
  const uint32_t assumption = cells.first_assumption + first - cells.leaves.first;
  return {assumption, assumption + count};
}

void Memory::Withdraw(uint32_t assumption) {
  const ObjectIndex object = assumptions_[assumption];
  const Cells& cells = cells_[object];
  const uint32_t leaf = cells.leaves.first + assumption - cells.first_assumption;
  if (!cells.lost && Merge(object, leaf, InitialLeaf(cells, leaf))) NoteChange(object);
}

}  // namespace foldry::spirv
