// Front ends take vectors apart and put them together again a lane at a time. This traces each lane
// to where it was computed, and then builds the result in one step. No bit of any value changes.
//
//   %x = OpCompositeExtract %v 2
//   %y = OpCompositeExtract %v 0        =>    %r = OpVectorShuffle %v %v 2 0
//   %r = OpCompositeConstruct %x %y
//
// Structs and arrays are traced in the same way. An instruction is only ever replaced by one other,
// so the code never grows, and what is no longer needed is left to RemoveDeadCode.

#include "core/spirv/optimiser/composites.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"

namespace foldry::spirv::opt {
namespace {

constexpr uint32_t kMostParts = 16;
// How many instructions a trace looks through.
constexpr int kMostSteps = 32;

using WordList = absl::InlinedVector<uint32_t, kMostParts + 2>;

bool IsPlainVector(const Type& type) {
  return type.shape == Shape::kVector && type.count <= kMostParts && !type.storage_only;
}

bool MayLookThrough(const Instruction& inst) {
  return !inst.Has(Instruction::kPinned) && !inst.Is(Inst::kUnknown);
}

bool Constructs(const Instruction& inst) {
  return inst.op == Op::OpCompositeConstruct || inst.op == Op::OpConstantComposite ||
         inst.op == Op::OpSpecConstantComposite;
}

// Where a lane's value can be had: as a scalar, as a lane of a vector, or both. With neither, it is
// undefined.
struct Lane {
  Id scalar = 0;
  Id vector = 0;
  uint32_t index = 0;

  bool is_undefined() const { return scalar == 0 && vector == 0; }
};

using Lanes = absl::InlinedVector<Lane, kMostParts>;

class CompositeSimplifier {
 public:
  CompositeSimplifier(Draft& draft, Instruction& inst) : draft_(draft), inst_(inst) {}

  Id Run() {
    switch (inst_.op) {
      case Op::OpCompositeExtract:
        return SimplifyExtract();
      case Op::OpCompositeConstruct:
        if (const Id whole = FindWhole()) return whole;
        return IsPlainVector(*inst_.shape) ? RebuildVector() : Id{0};
      case Op::OpCompositeInsert:
        return IsPlainVector(*inst_.shape) ? RebuildVector() : RebuildAggregate();
      case Op::OpVectorShuffle:
        return IsPlainVector(*inst_.shape) ? RebuildVector() : Id{0};
      case Op::OpVectorExtractDynamic:
        return IsLaneOf(inst_.words[1], inst_.words[0])
                   ? Become(Op::OpCompositeExtract, {inst_.words[0], LaneAt(1)})
                   : Id{0};
      case Op::OpVectorInsertDynamic:
        return IsLaneOf(inst_.words[2], inst_.words[0])
                   ? Become(Op::OpCompositeInsert, {inst_.words[1], inst_.words[0], LaneAt(2)})
                   : Id{0};
      case Op::OpAccessChain:
      case Op::OpInBoundsAccessChain:
        return JoinChains();
      case Op::OpCopyLogical:
        return SimplifyCopy();
      default:
        return 0;
    }
  }

 private:
  Id Become(Op op, Words operands) {
    if (op == inst_.op && operands == Words(inst_.words, inst_.size)) return 0;
    draft_.Rewrite(inst_, op, operands);
    return inst_.result;
  }

  Id IfSameType(Id value) const { return draft_[value].type == inst_.type ? value : Id{0}; }

  bool IsLaneOf(Id index, Id vector) const {
    const Type& type = draft_.TypeOf(vector);
    return IsPlainVector(type) && draft_.BitsOf(index).value_or(kAbsent) < type.count;
  }
  uint32_t LaneAt(uint32_t operand) const { return *draft_.BitsOf(inst_.words[operand]); }

  Lane LaneOfScalar(Id scalar) const {
    const Instruction& inst = draft_[scalar];
    if (inst.op == Op::OpUndef) return {};
    if (inst.op == Op::OpCompositeExtract && inst.size == 2 && MayLookThrough(inst) &&
        IsPlainVector(draft_.TypeOf(inst.words[0]))) {
      return {scalar, inst.words[0], inst.words[1]};
    }
    return {.scalar = scalar};
  }

  Lane TraceLane(Id vector, uint32_t index) const {
    for (int step = 0; step < kMostSteps; ++step) {
      const Instruction& inst = draft_[vector];
      if (!MayLookThrough(inst) || !IsPlainVector(*inst.shape)) break;
      if (inst.op == Op::OpUndef) return {};
      if (inst.op == Op::OpCompositeInsert && inst.size == 3) {
        if (inst.words[2] == index) return LaneOfScalar(inst.words[0]);
        vector = inst.words[1];
      } else if (inst.op == Op::OpVectorShuffle && index < inst.size - 2U) {
        const uint32_t chosen = inst.words[2 + index];
        if (chosen == kAbsent) return {};
        const uint32_t first_lanes = draft_.TypeOf(inst.words[0]).count;
        vector = inst.words[chosen < first_lanes ? 0 : 1];
        index = chosen < first_lanes ? chosen : chosen - first_lanes;
      } else if (!Constructs(inst) || !StepIntoPart(inst, vector, index)) {
        break;
      } else if (draft_.TypeOf(vector).shape != Shape::kVector) {
        return LaneOfScalar(vector);
      }
    }
    return {.vector = vector, .index = index};
  }

  // A vector may be built from scalars and shorter vectors.
  bool StepIntoPart(const Instruction& construct, Id& part, uint32_t& index) const {
    uint32_t before = 0;
    for (const Id operand : construct.operands()) {
      const Type& type = draft_.TypeOf(operand);
      const uint32_t lanes = type.shape == Shape::kVector ? type.count : 1;
      if (index - before < lanes) {
        part = operand;
        index -= before;
        return true;
      }
      before += lanes;
    }
    return false;
  }

  Id RebuildVector() {
    Lanes lanes;
    for (uint32_t i = 0; i < inst_.shape->count; ++i) lanes.push_back(TraceLane(inst_.result, i));
    WordList sources;
    bool has_constants = false;
    bool has_scalars = false;
    bool in_order = true;
    for (uint32_t i = 0; i < lanes.size(); ++i) {
      Lane lane = lanes[i];
      if (lane.vector == inst_.result) return 0;
      // Any value would do for it, but shaders that leave a lane unwritten expect the driver's.
      if (lane.is_undefined()) lane = {.vector = draft_.Undef(inst_.type), .index = i};
      if (lane.vector != 0) {
        if (std::count(sources.begin(), sources.end(), lane.vector) == 0)
          sources.push_back(lane.vector);
        in_order &= lane.index == i;
      } else if (lane.scalar != 0) {
        (draft_.BitsOf(lane.scalar) ? has_constants : has_scalars) = true;
      }
    }
    if (sources.size() == 1 && in_order && !has_constants && !has_scalars &&
        IfSameType(sources[0]) != 0)
      return sources[0];
    if (!has_scalars && !sources.empty() && sources.size() + (has_constants ? 1 : 0) <= 2) {
      return FreesAnOperand(sources) ? BecomeShuffle(lanes, sources, has_constants) : Id{0};
    }
    return BecomeConstruct(lanes);
  }

  bool FreesAnOperand(const WordList& kept) const {
    return std::any_of(inst_.words, inst_.words + inst_.ids, [&](Id id) {
      return draft_[id].block != nullptr && std::count(kept.begin(), kept.end(), id) == 0;
    });
  }

  Id ElementType() const { return draft_.input.types[inst_.shape->element].id; }

  Id BecomeShuffle(const Lanes& lanes, const WordList& sources, bool has_constants) {
    WordList operands = {sources.front(), sources.back()};
    const uint32_t first_lanes = draft_.TypeOf(operands[0]).count;
    if (has_constants) {
      if (inst_.shape->lanes() == 0 || ElementType() == 0) return 0;
      WordList parts;
      for (const Lane& lane : lanes) {
        const bool is_constant = lane.vector == 0 && lane.scalar != 0;
        parts.push_back(is_constant ? lane.scalar : draft_.Constant(ElementType(), 0));
      }
      operands[1] = draft_.ConstantComposite(inst_.type, parts);
    }
    for (uint32_t i = 0; i < lanes.size(); ++i) {
      const Lane& lane = lanes[i];
      const Id source = lane.is_undefined() ? draft_.Undef(inst_.type) : lane.vector;
      const uint32_t index = lane.vector != 0 ? lane.index : i;
      operands.push_back(source == operands[0] ? index : first_lanes + index);
    }
    return Become(Op::OpVectorShuffle, operands);
  }

  Id BecomeConstruct(const Lanes& lanes) {
    if (ElementType() == 0) return 0;
    WordList operands;
    for (uint32_t i = 0; i < lanes.size();) {
      const Lane& lane = lanes[i];
      const uint32_t count = draft_.TypeOf(lane.vector).count;
      bool is_whole =
          lane.vector != 0 && count > 1 && count < lanes.size() && i + count <= lanes.size();
      for (uint32_t j = 0; is_whole && j < count; ++j) {
        is_whole = lanes[i + j].vector == lane.vector && lanes[i + j].index == j;
      }
      if (!is_whole && lane.scalar == 0 && lane.vector != 0) return 0;
      operands.push_back(is_whole              ? lane.vector
                         : lane.is_undefined() ? draft_.Undef(ElementType())
                                               : lane.scalar);
      i += is_whole ? count : 1;
    }
    return Become(Op::OpCompositeConstruct, operands);
  }

  // A run of insertions that sets every part is a construction.
  Id RebuildAggregate() {
    const Type& type = *inst_.shape;
    if (!type.is_aggregate() || !type.promotable || type.count > kMostParts) return 0;
    WordList parts(type.count, 0);
    const Instruction* inst = &inst_;
    for (int step = 0; step < kMostSteps && inst->op == Op::OpCompositeInsert; ++step) {
      if (inst->size != 3 || inst->words[2] >= type.count || !MayLookThrough(*inst)) break;
      if (parts[inst->words[2]] == 0) parts[inst->words[2]] = inst->words[0];
      inst = &draft_[inst->words[1]];
    }
    const bool has_rest = Constructs(*inst) && inst->size == type.count && MayLookThrough(*inst);
    for (uint32_t i = 0; i < type.count; ++i) {
      if (parts[i] == 0 && !has_rest) return 0;
      if (parts[i] == 0) parts[i] = inst->words[i];
    }
    return Become(Op::OpCompositeConstruct, parts);
  }

  // Null unless `path` leads to a part.
  const Type* TypeAt(Id composite, Words path) const {
    const Type* type = &draft_.TypeOf(composite);
    for (const uint32_t index : path) {
      const std::optional<Part> part = draft_.input.types.PartOf(*type, index);
      if (!part) return nullptr;
      type = &draft_.input.types[part->type];
    }
    return type;
  }

  // A construction from all the parts of one value, in order, is that value.
  Id FindWhole() {
    if (!inst_.shape->is_composite() || inst_.size != inst_.shape->count || inst_.size == 0)
      return 0;
    const Instruction& first = draft_[inst_.words[0]];
    for (uint32_t i = 0; i < inst_.size; ++i) {
      const Instruction& part = draft_[inst_.words[i]];
      if (part.op != Op::OpCompositeExtract || !MayLookThrough(part) || part.size != first.size ||
          part.size < 2 || part.words[part.size - 1] != i ||
          !std::equal(part.words, part.words + part.size - 1, first.words)) {
        return 0;
      }
    }
    const Words operands(first.words, first.size - 1);
    if (TypeAt(operands[0], operands.subspan(1)) != inst_.shape) return 0;
    return operands.size() == 1 ? Id{operands[0]} : Become(Op::OpCompositeExtract, operands);
  }

  Id SimplifyExtract() {
    if (inst_.shape->refers || inst_.shape->storage_only) return 0;
    Id composite = inst_.words[0];
    WordList path(inst_.words + 1, inst_.words + inst_.size);
    for (int step = 0; step < kMostSteps && !path.empty(); ++step) {
      if (!StepBack(composite, path)) break;
    }
    if (draft_[composite].op == Op::OpUndef && inst_.shape->promotable)
      return draft_.Undef(inst_.type);
    if (path.empty()) return IfSameType(composite);
    path.insert(path.begin(), composite);
    return Become(Op::OpCompositeExtract, path);
  }

  // Follows the first indices of `path` back through the instruction that made `composite`.
  bool StepBack(Id& composite, WordList& path) {
    const Instruction& inst = draft_[composite];
    const Type& type = *inst.shape;
    if (!MayLookThrough(inst) || !type.is_composite() || path[0] >= type.count) return false;
    if (inst.op == Op::OpCompositeExtract && ServesOnly(inst, inst_)) {
      path.insert(path.begin(), inst.words + 1, inst.words + inst.size);
      composite = inst.words[0];
      return true;
    }
    if (type.shape == Shape::kVector) {
      const Lane lane = TraceLane(composite, path[0]);
      if (lane.vector == composite || (lane.is_undefined() && !inst_.shape->promotable))
        return false;
      composite = lane.is_undefined() ? draft_.Undef(inst_.type)
                  : lane.scalar != 0  ? lane.scalar
                                      : lane.vector;
      path.clear();
      if (lane.scalar == 0 && lane.vector != 0) path.push_back(lane.index);
      return true;
    }
    if (Constructs(inst) && inst.size == type.count) {
      composite = inst.words[path[0]];
      path.erase(path.begin());
      return true;
    }
    if (inst.op == Op::OpCopyLogical && TypeAt(inst.words[0], path) == inst_.shape) {
      composite = inst.words[0];
      return true;
    }
    if (inst.op != Op::OpCompositeInsert) return false;
    const size_t depth = inst.size - 2;
    if (!std::equal(inst.words + 2, inst.words + 2 + std::min(depth, path.size()), path.begin())) {
      composite = inst.words[1];
      return true;
    }
    if (depth > path.size()) return false;
    composite = inst.words[0];
    path.erase(path.begin(), path.begin() + depth);
    return true;
  }

  Id SimplifyCopy() {
    const Instruction& source = draft_[inst_.words[0]];
    if (source.op != Op::OpCopyLogical || !MayLookThrough(source)) return 0;
    if (const Id same = IfSameType(source.words[0])) return same;
    return Become(Op::OpCopyLogical, {source.words[0]});
  }

  Id JoinChains() {
    if (inst_.size == 1) return IfSameType(inst_.words[0]);
    const Instruction& base = draft_[inst_.words[0]];
    if ((base.op != Op::OpAccessChain && base.op != Op::OpInBoundsAccessChain) ||
        !MayLookThrough(base) || base.size + inst_.size > kMostParts) {
      return 0;
    }
    WordList operands(base.words, base.words + base.size);
    operands.insert(operands.end(), inst_.words + 1, inst_.words + inst_.size);
    return Become(base.op == inst_.op ? inst_.op : Op::OpAccessChain, operands);
  }

  Draft& draft_;
  Instruction& inst_;
};

}  // namespace

Id SimplifyComposite(Draft& draft, Instruction& inst) {
  return CompositeSimplifier(draft, inst).Run();
}

}  // namespace foldry::spirv::opt
