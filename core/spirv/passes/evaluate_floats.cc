// Floats: only what IEEE 754 and the module's float controls settle.

#include <cmath>
#include <optional>

#include "core/scalar/floats.h"
#include "core/spirv/passes/evaluate.h"

namespace foldry::spirv {
namespace {

using S = scalar::Op;

bool MayBeFlushed(const Module& module, scalar::Type type, uint64_t bits) {
  return type.is_float() && IsDenormal(type, bits) &&
         (module.float_controls.keeps_denormals & type.width) == 0;
}

bool IsNan(scalar::Type type, uint64_t bits) {
  return type.is_float() && std::isnan(ToDouble(type, bits));
}

// x * 1, x / 1, x - 0 and x + -0 are x, unless the operation flushes a denormal or, rounding
// downwards, turns 0 into -0. Replacing a precise one would let its neighbours fuse.
Id IdentityOperand(const Module& module, const Facts& facts, const Inst& inst, S op, Id a, Id b) {
  const scalar::Type type = facts.TypeOf(inst.result).scalar;
  const FloatControls& controls = module.float_controls;
  if (op < S::kFAdd || op > S::kFDiv || module.defs[inst.result].Is(Def::kPrecise) ||
      ((controls.flushes_denormals | controls.unknown_rounding) & type.width) != 0) {
    return 0;
  }
  const uint64_t neutral =
      op == S::kFAdd ? type.sign_bit() : FromDouble(type, op == S::kFSub ? 0 : 1);
  if (facts.IsAll(b, neutral)) return a;
  return (op == S::kFAdd || op == S::kFMul) && facts.IsAll(a, neutral) ? b : Id{};
}

}  // namespace

Range FoldFloat(const Module& module, S op, scalar::Type result, scalar::Type operand, bool exact,
                Range a, Range b) {
  if (!a.is_constant() || !b.is_constant()) return kAnything;
  const uint64_t x = a.first & operand.mask();
  const uint64_t y = b.first & operand.mask();
  if (MayBeFlushed(module, operand, x) || MayBeFlushed(module, operand, y)) return kAnything;
  // A NaN's bits are the driver's to choose, though its comparisons are not.
  if (result.is_float() && (IsNan(operand, x) || IsNan(operand, y))) return kAnything;
  if (op == S::kFDiv && ToDouble(operand, y) == 0) return kAnything;
  const std::optional<scalar::Result> folded = scalar::Evaluate(op, result, operand, x, y);
  if (!folded || IsNan(result, folded->bits) || MayBeFlushed(module, result, folded->bits)) {
    return kAnything;
  }
  exact |= (module.float_controls.unknown_rounding & result.width) != 0;
  // Whether an overflow gives infinity depends on the rounding mode, which a driver may choose.
  const bool overflows = result.is_float() && !IsFinite(result, folded->bits);
  return folded->exact || !(exact || overflows) ? Range::Exactly(folded->bits) : kAnything;
}

Fact EvaluateFloat(const Module& module, Facts& facts, const Inst& inst, S op, Id a, Id b) {
  const scalar::Type result = facts.TypeOf(inst.result).scalar;
  const scalar::Type operand = facts.TypeOf(a).scalar;
  const bool takes_integer = op == S::kUToF || op == S::kSToF;
  const bool gives_float = op != S::kFToU && op != S::kFToS && op != S::kIsNan && op != S::kIsInf &&
                           (op < S::kFOrdEq || op > S::kFUnordLe);
  if (operand.is_float() == takes_integer || result.is_float() != gives_float) return {};
  if (!facts[a].is_unknown() && !facts[b].is_unknown()) {
    const bool exact = op == S::kSqrt;
    const Fact fact = MapLanes(facts, inst, {a, b}, [&](uint32_t i) {
      return FoldFloat(module, op, result, operand, exact, facts.LeafOf(a, i), facts.LeafOf(b, i));
    });
    if (!fact.is_unknown()) return fact;
  }
  const Id same = IdentityOperand(module, facts, inst, op, a, b);
  return same != 0 ? CopyOf(module, facts, inst, same) : Fact{};
}

}  // namespace foldry::spirv
