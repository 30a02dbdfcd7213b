// Bit casts, bit fields, and the reductions of boolean vectors.

#include "core/scalar/floats.h"
#include "core/spirv/passes/evaluate.h"

namespace foldry::spirv {
namespace {

Fact Bitcast(const Module& module, Facts& facts, const Inst& inst, Id source) {
  const Type& to = facts.TypeOf(inst.result);
  const Type& from = facts.TypeOf(source);
  if (to.id == from.id) return CopyOf(module, facts, inst, source);
  if (to.lanes() == 0 || to.lanes() * to.scalar.width != from.lanes() * from.scalar.width)
    return {};
  if (to.shape == Shape::kScalar && from.shape == Shape::kScalar && to.scalar.is_integer() &&
      from.scalar.is_integer()) {
    Fact fact = facts[source];
    fact.same_as = 0;
    if (fact.base == 0 && !fact.is_constant()) fact.base = source;
    return fact;
  }
  if (facts[source].is_unknown()) return {};
  const uint32_t wanted = to.scalar.width;
  const uint32_t given = from.scalar.width;
  return MapLanes(facts, inst, {}, [&](uint32_t lane) {
    if (wanted == given) return facts.LeafOf(source, lane);
    // Lower lanes hold the lower bits.
    uint64_t bits = 0;
    for (uint32_t done = 0; done < wanted; done += given) {
      const uint32_t position = lane * wanted + done;
      const Range part = facts.LeafOf(source, position / given);
      if (!part.is_constant()) return kAnything;
      bits |= (part.first >> (position % given)) << done;
    }
    return Range::Exactly(bits);
  });
}

Fact BitField(const Module& module, Facts& facts, const Inst& inst) {
  const uint32_t* words = module.OperandsOf(inst);
  const bool inserts = inst.op == Op::OpBitFieldInsert;
  const uint32_t* place = words + (inserts ? 2 : 1);
  const scalar::Type type = facts.TypeOf(inst.result).scalar;
  if (!facts.IsIndex(place[0]) || !facts.IsIndex(place[1])) return {};
  const uint64_t offset = facts[place[0]].range.first;
  const uint64_t count = facts[place[1]].range.first;
  if (offset >= type.width || count > type.width - offset) return {};
  if (count == 0) {
    if (inserts) return CopyOf(module, facts, inst, words[0]);
    return MapLanes(facts, inst, {}, [](uint32_t) { return Range::Exactly(0); });
  }
  const scalar::Type field{scalar::Kind::kUnsigned, static_cast<uint8_t>(count)};
  const Id inserted = words[inserts ? 1 : 0];
  return MapLanes(facts, inst, {words[0], inserted}, [&](uint32_t i) {
    const Range base = facts.LeafOf(words[0], i);
    if (inserts) {
      const Range value = facts.LeafOf(inserted, i);
      if (!base.is_constant() || !value.is_constant()) return kAnything;
      return Range::Exactly((base.first & ~(field.mask() << offset)) |
                            ((value.first & field.mask()) << offset));
    }
    const Range bits = base.is_constant() ? Range::Exactly((base.first >> offset) & field.mask())
                                          : Range::Full(field);
    const bool is_signed = inst.op == Op::OpBitFieldSExtract;
    return EvaluateRange(is_signed ? scalar::Op::kSConvert : scalar::Op::kUConvert, type, field,
                         bits);
  });
}

// Folded only where the value is already a normal half, since its rounding is not specified.
Fact Quantize(const Module& module, Facts& facts, const Inst& inst, Id source) {
  constexpr scalar::Type kHalf{scalar::Kind::kFloat, 16};
  const scalar::Type type = facts.TypeOf(source).scalar;
  if (!type.is_float()) return {};
  return MapLanes(facts, inst, {source}, [&](uint32_t i) {
    const Range value = facts.LeafOf(source, i);
    const Range half = FoldFloat(module, scalar::Op::kFConvert, kHalf, type, true, value);
    return half.is_constant() && !IsDenormal(kHalf, half.first) ? value : kAnything;
  });
}

// One lane that equals `deciding` is the result.
Fact Reduce(const Facts& facts, const Inst& inst, Id source, uint64_t deciding) {
  const Type& type = facts.TypeOf(inst.result);
  if (facts[source].is_unknown() || type.shape != Shape::kScalar) return {};
  if (facts.IsAll(source, 1 - deciding))
    return Fact::Scalar(type.scalar, Range::Exactly(1 - deciding));
  for (uint32_t i = 0; i < facts.TypeOf(source).lanes(); ++i) {
    if (facts.LeafOf(source, i) == Range::Exactly(deciding)) {
      return Fact::Scalar(type.scalar, Range::Exactly(deciding));
    }
  }
  return {};
}

}  // namespace

Fact EvaluateBits(const Module& module, Facts& facts, const Inst& inst) {
  const Id first = module.words[inst.at];
  switch (inst.op) {
    case Op::OpBitcast:
      return Bitcast(module, facts, inst, first);
    case Op::OpQuantizeToF16:
      return Quantize(module, facts, inst, first);
    case Op::OpAny:
      return Reduce(facts, inst, first, 1);
    case Op::OpAll:
      return Reduce(facts, inst, first, 0);
    default:
      return BitField(module, facts, inst);
  }
}

}  // namespace foldry::spirv
