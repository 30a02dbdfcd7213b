// The fact of an instruction's result, from the facts of its operands.
#pragma once

#include "core/spirv/module.h"
#include "core/spirv/passes/facts.h"

namespace foldry::spirv {

// For instructions that depend on their operands alone. Any other gives a fact that says nothing.
Fact Evaluate(const Module& module, Facts& facts, const Inst& inst);

// The families that Evaluate chooses between.
Fact EvaluateComposite(const Module& module, Facts& facts, const Inst& inst);
Fact EvaluateBits(const Module& module, Facts& facts, const Inst& inst);
Fact EvaluateGlsl(const Module& module, Facts& facts, const Inst& inst);
Fact EvaluateInteger(const Module& module, Facts& facts, const Inst& inst, scalar::Op op, Id a,
                     Id b);
Fact EvaluateFloat(const Module& module, Facts& facts, const Inst& inst, scalar::Op op, Id a, Id b);

// The fact of a result that equals `source`.
inline Fact CopyOf(const Module& module, const Facts& facts, const Inst& inst, Id source) {
  const TypeIndex type = module.defs[inst.result].type;
  // An OpSampledImage must stay in the block of its uses.
  if (type == 0 || module.defs[source].type != type || facts.types[type].shape == Shape::kHandle)
    return {};
  Fact fact = facts[source];
  fact.same_as = source;
  if (fact.base == 0 && !fact.is_constant()) fact.base = source;
  return fact;
}

// Builds a scalar or a vector from lane(index), which returns a Range. Each of `operands` must have
// as many lanes, or one.
template <typename Lane>
Fact MapLanes(Facts& facts, const Inst& inst, std::initializer_list<Id> operands, Lane lane) {
  const Type& type = facts.TypeOf(inst.result);
  if (type.lanes() == 0) return {};
  for (const Id operand : operands) {
    const Type& other = facts.TypeOf(operand);
    if (other.lanes() != type.lanes() && other.shape != Shape::kScalar) return {};
  }
  if (!facts.HasRoomFor(type)) return {};
  const uint32_t first = facts.leaves.size();
  for (uint32_t i = 0; i < type.leaves; ++i) {
    const Range leaf = ToLeaf(type.scalar, FromLeaf(type.scalar, lane(i)));
    facts.leaves.push_back(leaf);
  }
  return facts.Seal(type, first);
}

// One float operation on constants, or kAnything where a driver might compute something else.
// `exact` refuses any rounding.
Range FoldFloat(const Module& module, scalar::Op op, scalar::Type result, scalar::Type operand,
                bool exact, Range a, Range b = {});

}  // namespace foldry::spirv
