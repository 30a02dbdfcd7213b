// The GLSL.std.450 instructions, where their result is exactly defined.

#include <cmath>

#include "core/scalar/floats.h"
#include "core/spirv/passes/evaluate.h"
#include "spirv/unified1/GLSL.std.450.h"

namespace foldry::spirv {
namespace {

using S = scalar::Op;

constexpr scalar::Type kHalf{scalar::Kind::kFloat, 16};

class GlslEvaluator {
 public:
  GlslEvaluator(const Module& module, Facts& facts, const Inst& inst)
      : module_(module), facts_(facts), inst_(inst), type_(facts.TypeOf(inst.result).scalar) {
    const uint32_t* words = module.OperandsOf(inst);
    number_ = words[1];
    a_ = words[2];
    b_ = inst.size > 3 ? Id{words[3]} : a_;
    c_ = inst.size > 4 ? Id{words[4]} : b_;
  }

  Fact Run() {
    // clang-format off
    switch (number_) {
      case GLSLstd450SAbs: return Integer(S::kSAbs);
      case GLSLstd450SSign: return Integer(S::kSSign);
      case GLSLstd450FindILsb: return Integer(S::kFindLsb);
      case GLSLstd450FindUMsb: return Integer(S::kFindUMsb);
      case GLSLstd450FindSMsb: return Integer(S::kFindSMsb);
      case GLSLstd450UMin: return Integer(S::kUMin);
      case GLSLstd450UMax: return Integer(S::kUMax);
      case GLSLstd450SMin: return Integer(S::kSMin);
      case GLSLstd450SMax: return Integer(S::kSMax);
      case GLSLstd450UClamp: return IntegerClamp(S::kUMin, S::kUMax, S::kULe);
      case GLSLstd450SClamp: return IntegerClamp(S::kSMin, S::kSMax, S::kSLe);
      case GLSLstd450PackHalf2x16: return PackHalves();
      case GLSLstd450UnpackHalf2x16: return UnpackHalves();
      case GLSLstd450PackDouble2x32: case GLSLstd450UnpackDouble2x32: return Bitcast();
      default: break;
    }
    // clang-format on
    if (!type_.is_float() || facts_[a_].is_unknown()) return {};
    return MapLanes(facts_, inst_, {a_, b_, c_}, [this](uint32_t i) {
      return FloatLane(facts_.LeafOf(a_, i), facts_.LeafOf(b_, i), facts_.LeafOf(c_, i));
    });
  }

 private:
  Fact Integer(S op) { return EvaluateInteger(module_, facts_, inst_, op, a_, b_); }

  Fact IntegerClamp(S min, S max, S less_or_equal) {
    if (!type_.is_integer()) return {};
    return MapLanes(facts_, inst_, {a_, b_, c_}, [&](uint32_t i) {
      const auto lane = [&](Id id) { return FromLeaf(type_, facts_.LeafOf(id, i)); };
      // The result is undefined if the bounds cross.
      if (EvaluateRange(less_or_equal, scalar::kBool, type_, lane(b_), lane(c_)).first != 1) {
        return kAnything;
      }
      const Range raised = EvaluateRange(max, type_, type_, lane(a_), lane(b_));
      return EvaluateRange(min, type_, type_, raised, lane(c_));
    });
  }

  Fact Bitcast() {
    Inst cast = inst_;
    cast.op = Op::OpBitcast;
    cast.at += 2;
    return EvaluateBits(module_, facts_, cast);
  }

  Fact PackHalves() {
    const Type& source = facts_.TypeOf(a_);
    if (source.lanes() != 2 || !source.scalar.is_float()) return {};
    return MapLanes(facts_, inst_, {}, [&](uint32_t) {
      const Range low =
          FoldFloat(module_, S::kFConvert, kHalf, source.scalar, true, facts_.LeafOf(a_, 0));
      const Range high =
          FoldFloat(module_, S::kFConvert, kHalf, source.scalar, true, facts_.LeafOf(a_, 1));
      return low.is_constant() && high.is_constant() ? Range::Exactly(low.first | high.first << 16)
                                                     : kAnything;
    });
  }

  Fact UnpackHalves() {
    if (!facts_.IsIndex(a_) || !type_.is_float()) return {};
    return MapLanes(facts_, inst_, {}, [&](uint32_t i) {
      const Range half = Range::Exactly(facts_[a_].range.first >> (i == 0 ? 0 : 16));
      return FoldFloat(module_, S::kFConvert, type_, kHalf, true, half);
    });
  }

  Range Exact(S op, Range a, Range b = {}) const {
    return FoldFloat(module_, op, type_, type_, true, a, b);
  }
  bool Holds(S comparison, Range a, Range b) const {
    return FoldFloat(module_, comparison, scalar::kBool, type_, true, a, b) == Range::Exactly(1);
  }
  Range Number(double value) const { return Range::Exactly(FromDouble(type_, value)); }

  // Between 0 and -0, either may be the answer.
  Range Extreme(S op, Range a, Range b) const {
    return a != b && Holds(S::kFOrdEq, a, b) ? kAnything : Exact(op, a, b);
  }

  Range Scale(Range value, Range exponent) const {
    const scalar::Type type = facts_.TypeOf(b_).scalar;
    const int64_t power = type.SignExtend(exponent.first & type.mask());
    const int64_t limit = type_.width == 16 ? 14 : 126;
    if (!exponent.is_constant() || power > limit || power < -limit) return kAnything;
    return Exact(S::kFMul, value, Number(std::ldexp(1.0, static_cast<int>(power))));
  }

  Range FloatLane(Range a, Range b, Range c) const {
    switch (number_) {
      case GLSLstd450FAbs:
        return Exact(S::kFAbs, a);
      case GLSLstd450FSign:
        return a == Number(-0.0) ? kAnything : Exact(S::kFSign, a);
      case GLSLstd450Floor:
        return Exact(S::kFloor, a);
      case GLSLstd450Ceil:
        return Exact(S::kCeil, a);
      case GLSLstd450Trunc:
        return Exact(S::kTrunc, a);
      case GLSLstd450RoundEven:
        return Exact(S::kRoundEven, a);
      case GLSLstd450Round: {
        // A half may go either way.
        const Range rounded = Exact(S::kRoundEven, a);
        const Range distance = Exact(S::kFAbs, Exact(S::kFSub, a, rounded));
        return Holds(S::kFOrdLt, distance, Number(0.5)) ? rounded : kAnything;
      }
      case GLSLstd450Fract:
        return Exact(S::kFSub, a, Exact(S::kFloor, a));
      case GLSLstd450Sqrt:
        return Exact(S::kSqrt, a);
      case GLSLstd450FMin:
      case GLSLstd450NMin:
        return Extreme(S::kFMin, a, b);
      case GLSLstd450FMax:
      case GLSLstd450NMax:
        return Extreme(S::kFMax, a, b);
      case GLSLstd450FClamp:
      case GLSLstd450NClamp:
        return Holds(S::kFOrdLe, b, c) ? Extreme(S::kFMin, Extreme(S::kFMax, a, b), c) : kAnything;
      case GLSLstd450Step:
        if (Holds(S::kFOrdLt, b, a)) return Number(0);
        return Holds(S::kFOrdLe, a, b) ? Number(1) : kAnything;
      case GLSLstd450Fma:
        // It may or may not be fused, which makes no difference if the product is exact.
        return FoldFloat(module_, S::kFAdd, type_, type_, false, Exact(S::kFMul, a, b), c);
      case GLSLstd450Ldexp:
        return Scale(a, b);
      default:
        return kAnything;
    }
  }

  const Module& module_;
  Facts& facts_;
  const Inst& inst_;
  const scalar::Type type_;
  uint32_t number_;
  Id a_, b_, c_;
};

}  // namespace

Fact EvaluateGlsl(const Module& module, Facts& facts, const Inst& inst) {
  return inst.size > 2 ? GlslEvaluator(module, facts, inst).Run() : Fact{};
}

}  // namespace foldry::spirv
