// Constants, copies, selects, access chains, and what builds composites or takes them apart.

#include <algorithm>
#include <optional>

#include "core/spirv/passes/evaluate.h"
#include "core/spirv/passes/untyped.h"

namespace foldry::spirv {
namespace {

class CompositeEvaluator {
 public:
  CompositeEvaluator(const Module& module, Facts& facts, const Inst& inst)
      : module_(module),
        facts_(facts),
        inst_(inst),
        words_(module.OperandsOf(inst)),
        type_(facts.TypeOf(inst.result)),
        first_(facts.leaves.size()) {}

  Fact Run() {
    switch (inst_.op) {
      case Op::OpConstant:
        return Literal(module_.LiteralOf(inst_));
      case Op::OpConstantTrue:
        return Literal(1);
      case Op::OpConstantFalse:
        return Literal(0);
      case Op::OpConstantNull:
        return Null();
      case Op::OpCopyObject:
        return CopyOf(module_, facts_, inst_, words_[0]);
      case Op::OpCopyLogical:
        return CopyLogical();
      case Op::OpSelect:
        return Select();
      case Op::OpAccessChain:
      case Op::OpInBoundsAccessChain:
        return Chain();
      case Op::OpConstantComposite:
      case Op::OpSpecConstantComposite:
      case Op::OpCompositeConstruct:
        return Construct();
      case Op::OpCompositeExtract:
        return Extract({words_ + 1, inst_.size - 1U});
      case Op::OpCompositeInsert:
        return Insert(words_[1], words_[0], {words_ + 2, inst_.size - 2U});
      case Op::OpVectorExtractDynamic:
        return IsLane(words_[1]) ? Extract({facts_[words_[1]].first_leaf()}) : Fact{};
      case Op::OpVectorInsertDynamic:
        return IsLane(words_[2]) ? Insert(words_[0], words_[1], {facts_[words_[2]].first_leaf()})
                                 : Fact{};
      case Op::OpVectorShuffle:
        return Shuffle();
      default:
        if (IsUntypedChain()) return EvaluateUntypedChain(module_, facts_, inst_);
        return IsReplicate() ? Replicate() : Fact{};
    }
  }

 private:
  bool IsLane(Id index) const {
    return facts_.IsIndex(index) && facts_[index].range.first < kMostLeaves;
  }

  bool IsUntypedChain() const {
    return inst_.access == Access::kUntypedChain && inst_.op <= kOpUntypedInBoundsPtrAccessChain;
  }

  bool IsReplicate() const {
    return inst_.op >= kOpConstantCompositeReplicate &&
           inst_.op <= kOpCompositeConstructReplicate && inst_.ids == 1;
  }

  Fact Literal(uint64_t bits) const {
    return type_.shape == Shape::kScalar ? Fact::Scalar(type_.scalar, Range::Exactly(bits))
                                         : Fact{};
  }

  Fact Null() {
    if (!facts_.HasRoomFor(type_)) return {};
    facts_.leaves.resize(first_ + type_.leaves, Range::Exactly(0));
    return facts_.Seal(type_, first_);
  }

  // Stops at the result's own size, so that a mistyped operand cannot take more.
  void AppendLeaves(Id id) {
    PlainVector<Range>& leaves = facts_.leaves;
    const Type& part = facts_.TypeOf(id);
    const Fact& fact = facts_[id];
    const size_t size = leaves.size();
    if (size > first_ + type_.leaves) return;
    if (part.shape == Shape::kScalar) {
      return leaves.push_back(fact.is_unknown() ? kAnything : fact.range);
    }
    const size_t count = std::min<size_t>(part.leaves, first_ + type_.leaves + 1 - size);
    leaves.resize(size + count, kAnything);
    if (!fact.is_unknown())
      std::copy_n(leaves.begin() + fact.first_leaf(), count, leaves.begin() + size);
  }

  Fact Construct() {
    if (std::all_of(words_, words_ + inst_.size, [&](Id id) { return facts_[id].is_unknown(); })) {
      return {};
    }
    // A table may be large if the module spells it out.
    const bool spelled_out = inst_.block == 0 && type_.leaves <= 16U * inst_.size;
    if (!type_.is_composite() || !(spelled_out || facts_.HasRoomFor(type_))) return {};
    if (type_.shape != Shape::kStruct && type_.leaves == inst_.size &&
        facts_.types[type_.element].shape == Shape::kScalar) {
      return ConstructFromScalars();
    }
    for (uint32_t i = 0; i < inst_.size; ++i) AppendLeaves(words_[i]);
    return facts_.Seal(type_, first_);
  }

  // Lookup tables are thousands of these.
  Fact ConstructFromScalars() {
    const absl::Span<const uint32_t> parts(words_, inst_.size);
    const auto fits = [this](Id id) { return module_.defs[id].type == type_.element; };
    if (!std::all_of(parts.begin(), parts.end(), fits)) return {};
    Range* leaf = facts_.leaves.Extend(parts.size());
    for (const Id id : parts) *leaf++ = facts_[id].is_unknown() ? kAnything : facts_[id].range;
    return facts_.Seal(type_, first_);
  }

  Fact Replicate() {
    if (!type_.is_composite() || !facts_.HasRoomFor(type_) || type_.count > kMostLeaves) return {};
    for (uint32_t i = 0; i < type_.count; ++i) AppendLeaves(words_[0]);
    return facts_.Seal(type_, first_);
  }

  Fact CopyLogical() const {
    const Type& source = facts_.TypeOf(words_[0]);
    const Fact& fact = facts_[words_[0]];
    // Equal leaf counts also rule out a part that is counted in one type and not in the other.
    if (fact.is_unknown() || !source.is_composite() || source.leaves != type_.leaves) return {};
    return facts_.Share(type_, fact.first_leaf());
  }

  // Moves `place` to one of its elements, and fails where that has no leaves.
  bool Descend(Part& place, uint64_t index) const {
    const Type& type = facts_.types[place.type];
    const std::optional<Part> part = facts_.types.PartOf(type, index);
    if (type.leaves == 0 || !part || facts_.types[part->type].leaves == 0) return false;
    place = {part->type, place.leaves_before + part->leaves_before, 0};
    return true;
  }

  // Where `path` leads in a composite, if that is of type `expected`.
  std::optional<uint32_t> Locate(Id composite, absl::Span<const uint32_t> path,
                                 TypeIndex expected) const {
    Part place{module_.defs[composite].type, 0, 0};
    for (const uint32_t index : path) {
      if (!Descend(place, index)) return std::nullopt;
    }
    if (path.empty() || place.type != expected) return std::nullopt;
    return place.leaves_before;
  }

  Fact Extract(absl::Span<const uint32_t> path) const {
    const Fact& whole = facts_[words_[0]];
    if (whole.is_unknown()) return {};
    const std::optional<uint32_t> leaf = Locate(words_[0], path, module_.defs[inst_.result].type);
    return leaf ? facts_.Share(type_, whole.first_leaf() + *leaf) : Fact{};
  }

  Fact Insert(Id composite, Id value, absl::Span<const uint32_t> path) {
    if (facts_[composite].is_unknown() && facts_[value].is_unknown()) return {};
    const std::optional<uint32_t> leaf = Locate(composite, path, module_.defs[value].type);
    if (!leaf || facts_.TypeOf(composite).id != type_.id || !facts_.HasRoomFor(type_)) return {};
    AppendLeaves(composite);
    for (uint32_t i = 0; i < facts_.TypeOf(value).leaves; ++i) {
      facts_.leaves[first_ + *leaf + i] = facts_.LeafOf(value, i);
    }
    return facts_.Seal(type_, first_);
  }

  Fact Shuffle() {
    const uint32_t first_lanes = facts_.TypeOf(words_[0]).lanes();
    const uint32_t second_lanes = facts_.TypeOf(words_[1]).lanes();
    if (type_.lanes() != inst_.size - 2U || first_lanes == 0) return {};
    bool in_order = true;
    for (uint32_t i = 0; i < type_.lanes(); ++i) in_order &= words_[2 + i] == i;
    if (in_order && first_lanes == type_.lanes()) return CopyOf(module_, facts_, inst_, words_[0]);
    if (facts_[words_[0]].is_unknown() && facts_[words_[1]].is_unknown()) return {};
    return MapLanes(facts_, inst_, {}, [&](uint32_t i) {
      const uint32_t lane = words_[2 + i];
      if (lane < first_lanes) return facts_.LeafOf(words_[0], lane);
      return lane - first_lanes < second_lanes ? facts_.LeafOf(words_[1], lane - first_lanes)
                                               : kAnything;
    });
  }

  Fact Select() {
    const Id condition = words_[0];
    const Id yes = words_[1];
    const Id no = words_[2];
    if (facts_.IsAll(condition, 1) || facts_.OriginalOf(yes) == facts_.OriginalOf(no)) {
      return CopyOf(module_, facts_, inst_, yes);
    }
    if (facts_.IsAll(condition, 0)) return CopyOf(module_, facts_, inst_, no);
    if (facts_.TypeOf(yes).id != type_.id || facts_.TypeOf(no).id != type_.id) return {};
    if (type_.scalar == scalar::kBool && facts_.IsAll(yes, 1) && facts_.IsAll(no, 0)) {
      return CopyOf(module_, facts_, inst_, condition);
    }
    if (facts_[condition].is_unknown()) return facts_.Join(type_, facts_[yes], facts_[no]);
    return MapLanes(facts_, inst_, {condition}, [&](uint32_t i) {
      const Range choice = facts_.LeafOf(condition, i);
      const Range chosen = facts_.LeafOf(choice.first != 0 ? yes : no, i);
      return choice.is_constant() || chosen == facts_.LeafOf(yes, i) ? chosen : kAnything;
    });
  }

  Fact Chain() const {
    const Fact& base = facts_[words_[0]];
    if (base.is_unknown()) return {};
    const Type& pointer = facts_.TypeOf(words_[0]);
    if (pointer.shape != Shape::kPointer || type_.shape != Shape::kPointer) return {};
    Part place{pointer.element, base.first_leaf(), 0};
    for (uint32_t i = 1; i < inst_.size; ++i) {
      if (!facts_.IsIndex(words_[i])) return {};
      // Indices are signed, so a negative one is out of bounds.
      const int64_t index =
          facts_.TypeOf(words_[i]).scalar.SignExtend(facts_[words_[i]].range.first);
      if (!Descend(place, index)) return {};
    }
    return place.type == type_.element ? Fact::At(place.leaves_before) : Fact{};
  }

  const Module& module_;
  Facts& facts_;
  const Inst& inst_;
  const uint32_t* words_;
  const Type& type_;
  const uint32_t first_;
};

}  // namespace

Fact EvaluateComposite(const Module& module, Facts& facts, const Inst& inst) {
  return CompositeEvaluator(module, facts, inst).Run();
}

}  // namespace foldry::spirv
