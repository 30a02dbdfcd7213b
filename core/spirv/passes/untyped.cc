#include "core/spirv/passes/untyped.h"

#include <optional>

#include "core/spirv/layout.h"

namespace foldry::spirv {
namespace {

struct Address {
  uint32_t first_leaf;
  TypeIndex declared;
  uint64_t offset;

  static Address Of(const Fact& fact) {
    return {fact.first_leaf(), static_cast<TypeIndex>(fact.range.last >> 32),
            fact.range.last & kAbsent};
  }
  Fact ToFact() const {
    if (offset >= kAbsent) return {};
    return {.range = {first_leaf, uint64_t{declared} << 32 | offset}, .known = Known::kSomething};
  }
};

// A place in a type, on the way down from the top.
struct Cursor {
  TypeIndex type;
  uint64_t offset = 0;
  Member member;  // the innermost on the way, which lays out a matrix
  bool in_matrix = false;

  // Fails where there is no such element, or the layout does not say where it is.
  bool Descend(const Module& module, const Facts& facts, uint64_t index) {
    const Type& whole = facts.types[type];
    if (!whole.is_composite() || index >= (whole.count != 0 ? whole.count : kAbsent)) return false;
    if (whole.shape == Shape::kStruct) {
      if (whole.count == 0) return false;
      member = facts.types.MembersOf(whole)[index];
      type = member.type;
      offset += member.offset;
      return member.has_offset && offset < kAbsent;
    }
    const uint32_t stride = StrideOf(module, whole, member, in_matrix);
    in_matrix |= whole.shape == Shape::kMatrix;
    type = whole.element;
    offset += index * stride;
    return stride != 0 && offset < kAbsent;
  }
};

// The element of a composite that holds the byte at `offset`, if any does.
std::optional<uint64_t> ElementAt(const Module& module, const Facts& facts, const Cursor& cursor,
                                  uint64_t offset) {
  const Type& type = facts.types[cursor.type];
  if (type.shape == Shape::kStruct) {
    std::optional<uint64_t> best;
    const absl::Span<const Member> members = facts.types.MembersOf(type);
    for (size_t i = 0; i < members.size(); ++i) {
      if (members[i].offset <= offset && (!best || members[i].offset > members[*best].offset))
        best = i;
    }
    return best;
  }
  const uint32_t stride = StrideOf(module, type, cursor.member, cursor.in_matrix);
  if (stride == 0 || cursor.member.matrix_stride == 0 || type.shape != Shape::kMatrix)
    return stride != 0 ? std::optional(offset / stride) : std::nullopt;
  // The columns of a row-major matrix are interleaved.
  return (cursor.member.row_major ? offset % cursor.member.matrix_stride : offset) / stride;
}

// The bits of a scalar, where it is one of the declared scalars or a part of one.
Range ScalarAt(const Module& module, const Facts& facts, const Address& address,
               const Type& scalar) {
  Cursor cursor{address.declared};
  uint32_t leaf = address.first_leaf;
  while (facts.types[cursor.type].is_composite()) {
    const Type& whole = facts.types[cursor.type];
    const std::optional<uint64_t> index =
        ElementAt(module, facts, cursor, address.offset - cursor.offset);
    const std::optional<Part> part = index ? facts.types.PartOf(whole, *index) : std::nullopt;
    if (whole.leaves == 0 || !part || !cursor.Descend(module, facts, *index)) return kAnything;
    leaf += part->leaves_before;
  }
  const Type& declared = facts.types[cursor.type];
  const uint64_t skipped = address.offset - cursor.offset;
  if (declared.shape != Shape::kScalar || scalar.scalar == scalar::kBool ||
      skipped + scalar.size > declared.size || !facts.leaves[leaf].is_constant()) {
    return kAnything;
  }
  return Range::Exactly(facts.leaves[leaf].first >> (8 * skipped) & scalar.scalar.mask());
}

// NOLINTNEXTLINE(misc-no-recursion): complete types are shallow.
bool AppendLoadedLeaves(const Module& module, Facts& facts, Address address, const Cursor& cursor) {
  const Type& type = facts.types[cursor.type];
  if (type.shape == Shape::kScalar) {
    address.offset += cursor.offset;
    facts.leaves.push_back(ScalarAt(module, facts, address, type));
    return true;
  }
  for (uint32_t i = 0; i < type.count; ++i) {
    Cursor part = cursor;
    if (!part.Descend(module, facts, i) || !AppendLoadedLeaves(module, facts, address, part))
      return false;
  }
  return true;
}

bool IsArrayOfDescriptors(const Module& module, const Type& type) {
  return type.is_array() &&
         module.defs[module.types[type.element].id].Is(Def::kBlock | Def::kBufferBlock);
}

std::optional<Address> AddressOfBase(const Facts& facts, Id base) {
  const Type& pointer = facts.TypeOf(base);
  if (facts[base].is_unknown() || pointer.shape != Shape::kPointer) return std::nullopt;
  if (pointer.element == 0) return Address::Of(facts[base]);
  // The layout of a matrix, and so of its columns, is that of a member which we no longer see.
  const Type& pointee = facts.types[pointer.element];
  if (pointee.shape == Shape::kVector) return std::nullopt;
  return Address{facts[base].first_leaf(), pointer.element, 0};
}

}  // namespace

Fact UntypedPointerTo(TypeIndex type, uint32_t first_leaf) {
  return Address{first_leaf, type, 0}.ToFact();
}

Fact EvaluateUntypedChain(const Module& module, const Facts& facts, const Inst& chain) {
  const uint32_t* words = module.OperandsOf(chain);
  const Type& result = facts.TypeOf(chain.result);
  std::optional<Address> address = AddressOfBase(facts, words[1]);
  if (!address || result.shape != Shape::kPointer || result.element != 0) return {};
  Cursor cursor{module.defs[words[0]].type};
  for (uint32_t i = 2; i < chain.size; ++i) {
    if (!facts.IsIndex(words[i])) return {};
    // Indices are signed, so a negative one is out of bounds.
    const uint64_t index = facts.TypeOf(words[i]).scalar.SignExtend(facts[words[i]].range.first);
    if (i == 2 && chain.op >= kOpUntypedPtrAccessChain) {
      // It steps over whole objects, by the stride that the base pointer's type has.
      const uint32_t stride = module.AnnotationOf(facts.TypeOf(words[1]).id).array_stride;
      if (index >= kAbsent || (index != 0 && stride == 0)) return {};
      address->offset += index * stride;
    } else if (IsArrayOfDescriptors(module, facts.types[cursor.type])) {
      const Type& declared = facts.types[address->declared];
      const std::optional<Part> block = facts.types.PartOf(declared, index);
      if (!IsArrayOfDescriptors(module, declared) || !block || address->offset != 0) return {};
      *address = {address->first_leaf + block->leaves_before, block->type, 0};
      cursor.type = facts.types[cursor.type].element;
    } else if (!cursor.Descend(module, facts, index)) {
      return {};
    }
  }
  // A load cannot tell from an offset that the lanes of a column are apart.
  if (cursor.in_matrix && cursor.member.row_major && facts.types[cursor.type].is_composite())
    return {};
  address->offset += cursor.offset;
  return address->ToFact();
}

Fact LoadUntyped(const Module& module, Facts& facts, Id pointer, TypeIndex type_index) {
  const Type& type = facts.types[type_index];
  if (!type.complete || !facts.HasRoomFor(type)) return {};
  const uint32_t first = facts.leaves.size();
  if (AppendLoadedLeaves(module, facts, Address::Of(facts[pointer]), {type_index}))
    return facts.Seal(type, first);
  facts.leaves.resize(first);
  return {};
}

}  // namespace foldry::spirv
