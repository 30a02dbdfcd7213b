#include "core/spirv/passes/constant_pool.h"

#include <bit>

namespace foldry::spirv {

ScalarIndex::ScalarIndex(const Module& module, Arena& arena)
    : entries_(std::bit_ceil(module.globals.size() + 1), arena) {}

void ScalarIndex::Add(TypeIndex type, uint64_t bits, Id id) {
  Entry& entry = entries_[SlotOf(type, bits)];
  if (entry.id == 0) entry = {bits, type, id};
}

// Probing stops early, so that no choice of constants makes the table slow.
size_t ScalarIndex::SlotOf(TypeIndex type, uint64_t bits) const {
  constexpr int kMostProbes = 32;
  size_t slot = (bits ^ bits >> 32 ^ uint64_t{type} << 20) * 0x9E3779B97F4A7C15 >> 32;
  for (int probe = 0;; ++probe, ++slot) {
    slot &= entries_.size() - 1;
    const Entry& entry = entries_[slot];
    if (entry.id == 0 || (entry.type == type && entry.bits == bits) || probe == kMostProbes) {
      return slot;
    }
  }
}

Id ScalarIndex::Find(TypeIndex type, uint64_t bits) const {
  const Entry& entry = entries_[SlotOf(type, bits)];
  return entry.type == type && entry.bits == bits ? entry.id : Id{};
}

void SpellScalar(const Type& type, Id id, uint64_t bits, bool open, PlainVector<uint32_t>& words) {
  if (type.scalar == scalar::kBool) {
    const Op when_true = open ? Op::OpSpecConstantTrue : Op::OpConstantTrue;
    const Op when_false = open ? Op::OpSpecConstantFalse : Op::OpConstantFalse;
    words.Append({FirstWord(bits != 0 ? when_true : when_false, 3), type.id, id});
    return;
  }
  // A narrow literal is extended by its type's signedness.
  if (type.scalar.kind == scalar::Kind::kSigned) bits = type.scalar.SignExtend(bits);
  const bool wide = type.scalar.width > 32;
  words.Append({FirstWord(open ? Op::OpSpecConstant : Op::OpConstant, wide ? 5 : 4), type.id, id,
                static_cast<uint32_t>(bits)});
  if (wide) words.push_back(bits >> 32);
}

// NOLINTBEGIN(misc-no-recursion): complete types are shallow.

// The type's id, then the elements'.
std::vector<uint32_t> ConstantPool::Parts(TypeIndex type, const Range* leaves) {
  const Types& types = *types_;
  std::vector<uint32_t> parts = {types[type].id};
  for (uint32_t i = 0; const std::optional<Part> part = types.PartOf(types[type], i); ++i) {
    parts.push_back(Get(part->type, leaves + part->leaves_before));
  }
  return parts;
}

Id ConstantPool::Get(TypeIndex type_index, const Range* leaves) {
  const Type& type = (*types_)[type_index];
  if (type.is_composite()) {
    const auto [entry, added] = composites_.try_emplace(Parts(type_index, leaves), next_id_);
    if (added) SpellComposite(next_id_++, entry->first);
    return entry->second;
  }
  const std::pair key(type_index, leaves->first & type.scalar.mask());
  if (const Id found = existing_ != nullptr ? existing_->Find(key.first, key.second) : Id{}) {
    borrowed.push_back(found);
    return found;
  }
  const auto [entry, added] = scalars_.try_emplace(key, next_id_);
  if (added) SpellScalar(type, next_id_++, key.second, false, words);
  return entry->second;
}

// NOLINTEND(misc-no-recursion)

void ConstantPool::Declare(Id id, TypeIndex type, const Range* leaves) {
  SpellComposite(id, Parts(type, leaves));
}

void ConstantPool::SpellComposite(Id id, const std::vector<uint32_t>& parts) {
  words.Append({FirstWord(Op::OpConstantComposite, 2 + parts.size()), parts[0], id});
  words.Append(std::span(parts).subspan(1));
}

}  // namespace foldry::spirv
