// Integers and booleans: ranges, identities, and values a fixed distance apart.

#include <cstdint>
#include <limits>
#include <optional>

#include "core/spirv/passes/evaluate.h"

namespace foldry::spirv {
namespace {

using S = scalar::Op;

// The operand that the result equals, given the ranges of one lane: 0, 1 or kNeither.
constexpr int kNeither = 2;
int IdentityOperand(S op, scalar::Type type, Range a, Range b) {
  const auto either = [&](uint64_t neutral) {
    if (b == Range::Exactly(neutral)) return 0;
    return a == Range::Exactly(neutral) ? 1 : kNeither;
  };
  const auto first_if = [](bool holds) { return holds ? 0 : kNeither; };
  const auto lower = [&](S less_or_equal, bool wanted) {
    const auto holds = [&](Range x, Range y) {
      return EvaluateRange(less_or_equal, scalar::kBool, type, x, y) == Range::Exactly(1);
    };
    if (holds(a, b)) return wanted ? 0 : 1;
    if (holds(b, a)) return wanted ? 1 : 0;
    return kNeither;
  };
  const auto covers = [&](Range mask, Range value) {
    return mask.is_constant() && (mask.first & (mask.first + 1)) == 0 &&
           value.UnsignedMax(type) <= mask.first;
  };
  // clang-format off
  switch (op) {
    case S::kAdd: case S::kOr: case S::kXor: return either(0);
    case S::kMul: return either(1);
    case S::kAnd: return covers(a, b) ? 1 : first_if(covers(b, a));
    case S::kEq: return type == scalar::kBool ? either(1) : kNeither;
    case S::kSub: case S::kShl: case S::kLShr: case S::kAShr: return first_if(b == Range::Exactly(0));
    case S::kUDiv: case S::kSDiv: return first_if(b == Range::Exactly(1));
    case S::kURem: return first_if(a.UnsignedMax(type) < b.UnsignedMin());
    case S::kUMin: return lower(S::kULe, true);
    case S::kUMax: return lower(S::kULe, false);
    case S::kSMin: return lower(S::kSLe, true);
    case S::kSMax: return lower(S::kSLe, false);
    default: return kNeither;
  }
  // clang-format on
}

Id BaseOf(const Facts& facts, Id id) { return facts[id].base != 0 ? facts[id].base : id; }

// The result of `op` on `b + distance` and `b`, where that follows from the range of `b`.
std::optional<uint64_t> FoldByDistance(S op, scalar::Type type, uint64_t distance, Range b) {
  const int64_t signed_distance = type.SignExtend(distance);
  if (op == S::kSub) return distance;
  if (op == S::kEq || op == S::kNe) return (distance == 0) == (op == S::kEq);
  if (op == S::kXor && distance == 0) return 0;
  const bool is_signed = op == S::kSLt || op == S::kSLe;
  if (!is_signed && op != S::kULt && op != S::kULe && op != S::kUDiv) return std::nullopt;
  // Flipping the sign bit turns the signed order into the unsigned one.
  const uint64_t flip = is_signed ? type.sign_bit() : 0;
  const Range ordered = {b.first ^ flip, b.last ^ flip};
  const bool wraps = signed_distance < 0 ? ordered.UnsignedMin() < ((0 - distance) & type.mask())
                                         : ordered.UnsignedMax(type) > type.mask() - distance;
  if (wraps) return std::nullopt;
  if (op == S::kUDiv) return signed_distance < 0 ? std::optional<uint64_t>(0) : std::nullopt;
  return op == S::kULt || op == S::kSLt ? signed_distance < 0 : signed_distance <= 0;
}

void LinkToBase(const Facts& facts, S op, scalar::Type type, Id a, Id b, Fact& result) {
  if (op == S::kAdd && facts[a].is_constant()) std::swap(a, b);
  if (!facts[b].is_constant()) return;
  const uint64_t step = op == S::kAdd ? facts[b].range.first : 0 - facts[b].range.first;
  const int64_t offset = type.SignExtend((facts[a].offset + step) & type.mask());
  if (offset != static_cast<int32_t>(offset)) return;
  result.base = BaseOf(facts, a);
  result.offset = static_cast<int32_t>(offset);
}

// Vulkan leaves a remainder undefined if an operand is negative, and drivers differ there.
bool MayBeNegativeRemainder(S op, scalar::Type type, Range a, Range b) {
  return (op == S::kSRem || op == S::kSMod) && !(a.is_constant() && b.is_constant()) &&
         (a.SignedMin(type) < 0 || b.SignedMin(type) < 0);
}

bool IsShift(S op) { return op == S::kShl || op == S::kLShr || op == S::kAShr; }

Range Compute(S op, scalar::Type result, scalar::Type operand, Range a, Range b) {
  if (MayBeNegativeRemainder(op, operand, a, b)) return Range::Full(result);
  return EvaluateRange(op, result, operand, a, b);
}

bool WidthsFit(S op, scalar::Type result, scalar::Type a, scalar::Type b) {
  if (result.is_float() || a.is_float() || b.is_float()) return false;
  if (op >= S::kEq && op <= S::kSLe) return a.width == b.width && result == scalar::kBool;
  if (op == S::kUConvert || op == S::kSConvert || op == S::kBitCount) return true;
  return result.width == a.width && (IsShift(op) || a.width == b.width);
}

[[gnu::noinline]] Fact EvaluateVector(const Module& module, Facts& facts, const Inst& inst, S op,
                                      Id a, Id b) {
  const scalar::Type result = facts.TypeOf(inst.result).scalar;
  const scalar::Type a_type = facts.TypeOf(a).scalar;
  const scalar::Type b_type = facts.TypeOf(b).scalar;
  uint32_t identities = 0;  // a bit for each operand that a lane equals, and one for neither
  Fact fact = MapLanes(facts, inst, {a, b}, [&](uint32_t i) {
    const Range x = FromLeaf(a_type, facts.LeafOf(a, i));
    const Range y = FromLeaf(b_type, facts.LeafOf(b, i));
    identities |= 1U << IdentityOperand(op, a_type, x, y);
    return Compute(op, result, a_type, x, y);
  });
  if (identities == 1 || identities == 2) {
    fact.same_as = CopyOf(module, facts, inst, identities == 1 ? a : b).same_as;
  }
  return fact;
}

Fact EvaluateKnown(const Module& module, Facts& facts, const Inst& inst, S op, Id a, Id b) {
  const bool related = BaseOf(facts, a) == BaseOf(facts, b);
  const Type& type = facts.TypeOf(inst.result);
  // Index arithmetic is mostly sums and products with an unknown term, which have no range.
  const bool unbounded = (op == S::kAdd || op == S::kSub || op == S::kMul) &&
                         (facts[a].is_unknown() || facts[b].is_unknown());
  if (unbounded && !related && !facts[a].is_constant() && !facts[b].is_constant() &&
      type.shape == Shape::kScalar) {
    return {};
  }
  const Type& a_type = facts.TypeOf(a);
  const Type& b_type = facts.TypeOf(b);
  const scalar::Type operand = a_type.scalar;
  if (!WidthsFit(op, type.scalar, operand, b_type.scalar)) return {};
  if (type.shape != Shape::kScalar) return EvaluateVector(module, facts, inst, op, a, b);
  if (a_type.shape != Shape::kScalar || b_type.shape != Shape::kScalar) return {};

  const Range x = facts.RangeOf(a, operand);
  const Range y = facts.RangeOf(b, b_type.scalar);
  // Each use of an undefined value may see other bits.
  if (related && !module.defs[BaseOf(facts, a)].Is(Def::kUndef)) {
    const uint64_t distance = (int64_t{facts[a].offset} - facts[b].offset) & operand.mask();
    if (const std::optional<uint64_t> bits = FoldByDistance(op, operand, distance, y)) {
      return Fact::Scalar(type.scalar, Range::Exactly(*bits));
    }
    if (distance == 0 && (op == S::kAnd || op == S::kOr)) return CopyOf(module, facts, inst, a);
  }
  Fact fact;
  if (!unbounded || (op == S::kMul && (x == Range::Exactly(0) || y == Range::Exactly(0)))) {
    fact = Fact::Scalar(type.scalar, Compute(op, type.scalar, operand, x, y));
  }
  if (fact.is_constant()) return fact;
  if (const int identity = IdentityOperand(op, operand, x, y); identity != kNeither) {
    const Fact copy = CopyOf(module, facts, inst, identity == 0 ? a : b);
    if (copy.same_as != 0) return copy;
  }
  if (op == S::kAdd || op == S::kSub) LinkToBase(facts, op, operand, a, b, fact);
  return fact;
}

}  // namespace

Fact EvaluateInteger(const Module& module, Facts& facts, const Inst& inst, S op, Id a, Id b) {
  if (facts[a].is_unknown() && facts[b].is_unknown() && BaseOf(facts, a) != BaseOf(facts, b))
    return {};
  return EvaluateKnown(module, facts, inst, op, a, b);
}

}  // namespace foldry::spirv
