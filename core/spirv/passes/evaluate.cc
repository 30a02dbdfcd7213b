#include "core/spirv/passes/evaluate.h"

namespace foldry::spirv {

Fact Evaluate(const Module& module, Facts& facts, const Inst& inst) {
  using S = scalar::Op;
  const uint32_t* w = module.OperandsOf(inst);
  const auto integer = [&](S op, Id a, Id b) {
    return EvaluateInteger(module, facts, inst, op, a, b);
  };
  const auto real = [&](S op, Id a, Id b) {
    if (facts[a].is_unknown() && facts[b].is_unknown()) return Fact{};
    return EvaluateFloat(module, facts, inst, op, a, b);
  };
  // clang-format off
  switch (inst.op) {
    case Op::OpSNegate: return integer(S::kNeg, w[0], w[0]);
    case Op::OpNot: case Op::OpLogicalNot: return integer(S::kNot, w[0], w[0]);
    case Op::OpBitCount: return integer(S::kBitCount, w[0], w[0]);
    case Op::OpBitReverse: return integer(S::kBitReverse, w[0], w[0]);
    case Op::OpUConvert: return integer(S::kUConvert, w[0], w[0]);
    case Op::OpSConvert: return integer(S::kSConvert, w[0], w[0]);
    case Op::OpIAdd: return integer(S::kAdd, w[0], w[1]);
    case Op::OpISub: return integer(S::kSub, w[0], w[1]);
    case Op::OpIMul: return integer(S::kMul, w[0], w[1]);
    case Op::OpUDiv: return integer(S::kUDiv, w[0], w[1]);
    case Op::OpSDiv: return integer(S::kSDiv, w[0], w[1]);
    case Op::OpUMod: return integer(S::kURem, w[0], w[1]);
    case Op::OpSRem: return integer(S::kSRem, w[0], w[1]);
    case Op::OpSMod: return integer(S::kSMod, w[0], w[1]);
    case Op::OpShiftLeftLogical: return integer(S::kShl, w[0], w[1]);
    case Op::OpShiftRightLogical: return integer(S::kLShr, w[0], w[1]);
    case Op::OpShiftRightArithmetic: return integer(S::kAShr, w[0], w[1]);
    case Op::OpBitwiseAnd: case Op::OpLogicalAnd: return integer(S::kAnd, w[0], w[1]);
    case Op::OpBitwiseOr: case Op::OpLogicalOr: return integer(S::kOr, w[0], w[1]);
    case Op::OpBitwiseXor: case Op::OpLogicalNotEqual: return integer(S::kXor, w[0], w[1]);
    case Op::OpIEqual: case Op::OpLogicalEqual: return integer(S::kEq, w[0], w[1]);
    case Op::OpINotEqual: return integer(S::kNe, w[0], w[1]);
    case Op::OpULessThan: return integer(S::kULt, w[0], w[1]);
    case Op::OpULessThanEqual: return integer(S::kULe, w[0], w[1]);
    case Op::OpSLessThan: return integer(S::kSLt, w[0], w[1]);
    case Op::OpSLessThanEqual: return integer(S::kSLe, w[0], w[1]);
    case Op::OpUGreaterThan: return integer(S::kULt, w[1], w[0]);
    case Op::OpUGreaterThanEqual: return integer(S::kULe, w[1], w[0]);
    case Op::OpSGreaterThan: return integer(S::kSLt, w[1], w[0]);
    case Op::OpSGreaterThanEqual: return integer(S::kSLe, w[1], w[0]);

    case Op::OpFNegate: return real(S::kFNeg, w[0], w[0]);
    case Op::OpIsNan: return real(S::kIsNan, w[0], w[0]);
    case Op::OpIsInf: return real(S::kIsInf, w[0], w[0]);
    case Op::OpFConvert: return real(S::kFConvert, w[0], w[0]);
    case Op::OpConvertUToF: return real(S::kUToF, w[0], w[0]);
    case Op::OpConvertSToF: return real(S::kSToF, w[0], w[0]);
    case Op::OpConvertFToU: return real(S::kFToU, w[0], w[0]);
    case Op::OpConvertFToS: return real(S::kFToS, w[0], w[0]);
    case Op::OpFAdd: return real(S::kFAdd, w[0], w[1]);
    case Op::OpFSub: return real(S::kFSub, w[0], w[1]);
    case Op::OpFMul: case Op::OpVectorTimesScalar: return real(S::kFMul, w[0], w[1]);
    case Op::OpFDiv: return real(S::kFDiv, w[0], w[1]);
    case Op::OpFOrdEqual: return real(S::kFOrdEq, w[0], w[1]);
    case Op::OpFOrdNotEqual: return real(S::kFOrdNe, w[0], w[1]);
    case Op::OpFOrdLessThan: return real(S::kFOrdLt, w[0], w[1]);
    case Op::OpFOrdLessThanEqual: return real(S::kFOrdLe, w[0], w[1]);
    case Op::OpFOrdGreaterThan: return real(S::kFOrdLt, w[1], w[0]);
    case Op::OpFOrdGreaterThanEqual: return real(S::kFOrdLe, w[1], w[0]);
    case Op::OpFUnordEqual: return real(S::kFUnordEq, w[0], w[1]);
    case Op::OpFUnordNotEqual: return real(S::kFUnordNe, w[0], w[1]);
    case Op::OpFUnordLessThan: return real(S::kFUnordLt, w[0], w[1]);
    case Op::OpFUnordLessThanEqual: return real(S::kFUnordLe, w[0], w[1]);
    case Op::OpFUnordGreaterThan: return real(S::kFUnordLt, w[1], w[0]);
    case Op::OpFUnordGreaterThanEqual: return real(S::kFUnordLe, w[1], w[0]);

    case Op::OpBitcast: case Op::OpQuantizeToF16: case Op::OpAny: case Op::OpAll:
    case Op::OpBitFieldInsert: case Op::OpBitFieldSExtract: case Op::OpBitFieldUExtract:
      return EvaluateBits(module, facts, inst);
    case Op::OpExtInst:
      return inst.Is(Inst::kGlsl) ? EvaluateGlsl(module, facts, inst) : Fact{};
    // Much of a graphics shader, which need not pay for the call below.
    case Op::OpVectorTimesMatrix: case Op::OpMatrixTimesVector: case Op::OpMatrixTimesMatrix:
    case Op::OpDot: case Op::OpImageSampleImplicitLod:
      return {};
    default:
      return EvaluateComposite(module, facts, inst);
  }
  // clang-format on
}

}  // namespace foldry::spirv
