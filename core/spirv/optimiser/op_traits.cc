#include "core/spirv/optimiser/op_traits.h"

#include <array>
#include <initializer_list>

#include "spirv/unified1/GLSL.std.450.h"

namespace foldry::spirv::opt {
namespace {

constexpr uint8_t kCheap = kRepeatable | kSpeculatable;
constexpr uint8_t kCheapByLane = kCheap | kLaneWise;

template <typename Opcode, size_t kLimit>
class TraitTable {
 public:
  struct Row {
    uint8_t traits;
    std::initializer_list<Opcode> opcodes;
  };

  constexpr TraitTable(std::initializer_list<Row> rows) {
    traits_.fill(kConvergent);
    for (const Row& row : rows) {
      for (const Opcode opcode : row.opcodes) traits_.at(static_cast<size_t>(opcode)) = row.traits;
    }
  }

  uint8_t Of(uint32_t opcode) const {
    return opcode < kLimit ? traits_[opcode] : uint8_t{kConvergent};
  }

 private:
  std::array<uint8_t, kLimit> traits_{};
};

// clang-format off
constexpr TraitTable<Op, 448> kCoreTraits = {
    {kCheapByLane,
     {Op::OpSNegate, Op::OpIAdd, Op::OpISub, Op::OpIMul, Op::OpNot, Op::OpBitwiseOr,
      Op::OpBitwiseXor, Op::OpBitwiseAnd, Op::OpShiftRightLogical, Op::OpShiftRightArithmetic,
      Op::OpShiftLeftLogical, Op::OpBitReverse, Op::OpBitCount, Op::OpFNegate, Op::OpFAdd,
      Op::OpFSub, Op::OpFMul, Op::OpFDiv, Op::OpVectorTimesScalar, Op::OpConvertSToF,
      Op::OpConvertUToF, Op::OpUConvert, Op::OpSConvert, Op::OpFConvert, Op::OpIsNan, Op::OpIsInf,
      Op::OpLogicalEqual, Op::OpLogicalNotEqual, Op::OpLogicalOr, Op::OpLogicalAnd,
      Op::OpLogicalNot, Op::OpSelect, Op::OpIEqual, Op::OpINotEqual, Op::OpUGreaterThan,
      Op::OpSGreaterThan, Op::OpUGreaterThanEqual, Op::OpSGreaterThanEqual, Op::OpULessThan,
      Op::OpSLessThan, Op::OpULessThanEqual, Op::OpSLessThanEqual, Op::OpFOrdEqual,
      Op::OpFUnordEqual, Op::OpFOrdNotEqual, Op::OpFUnordNotEqual, Op::OpFOrdLessThan,
      Op::OpFUnordLessThan, Op::OpFOrdGreaterThan, Op::OpFUnordGreaterThan,
      Op::OpFOrdLessThanEqual, Op::OpFUnordLessThanEqual, Op::OpFOrdGreaterThanEqual,
      Op::OpFUnordGreaterThanEqual, Op::OpCopyObject}},
    {kCheap,
     {Op::OpVectorShuffle, Op::OpCompositeConstruct, Op::OpCompositeExtract, Op::OpCompositeInsert,
      Op::OpBitcast, Op::OpAny, Op::OpAll, Op::OpDot}},
    // These are costly, or have undefined behaviour for some operands.
    {kRepeatable,
     {Op::OpUDiv, Op::OpSDiv, Op::OpUMod, Op::OpSRem, Op::OpSMod, Op::OpFRem, Op::OpFMod,
      Op::OpConvertFToU, Op::OpConvertFToS, Op::OpQuantizeToF16, Op::OpBitFieldInsert,
      Op::OpBitFieldSExtract, Op::OpBitFieldUExtract, Op::OpIAddCarry, Op::OpISubBorrow,
      Op::OpUMulExtended, Op::OpSMulExtended, Op::OpVectorExtractDynamic, Op::OpVectorInsertDynamic,
      Op::OpTranspose, Op::OpMatrixTimesScalar, Op::OpVectorTimesMatrix, Op::OpMatrixTimesVector,
      Op::OpMatrixTimesMatrix, Op::OpOuterProduct, Op::OpCopyLogical, Op::OpAccessChain,
      Op::OpInBoundsAccessChain, Op::OpPtrAccessChain, Op::OpArrayLength, Op::OpConvertPtrToU,
      Op::OpConvertUToPtr, Op::OpSampledImage, Op::OpImage, Op::OpImageQuerySizeLod,
      Op::OpImageQuerySize, Op::OpImageQueryLevels, Op::OpImageQuerySamples}},
    // These involve no other invocation, but depend on memory or on the path that was taken.
    {0,
     {Op::OpLoad, Op::OpStore, Op::OpVariable, Op::OpPhi, Op::OpUndef, Op::OpImageFetch,
      Op::OpImageRead, Op::OpImageSampleExplicitLod, Op::OpImageSampleDrefExplicitLod}},
};

constexpr TraitTable<GLSLstd450, GLSLstd450Count> kGlslTraits = {
    {kCheapByLane,
     {GLSLstd450Round, GLSLstd450RoundEven, GLSLstd450Trunc, GLSLstd450FAbs, GLSLstd450SAbs,
      GLSLstd450FSign, GLSLstd450SSign, GLSLstd450Floor, GLSLstd450Ceil, GLSLstd450Fract,
      GLSLstd450FMin, GLSLstd450UMin, GLSLstd450SMin, GLSLstd450FMax, GLSLstd450UMax,
      GLSLstd450SMax, GLSLstd450FClamp, GLSLstd450UClamp, GLSLstd450SClamp, GLSLstd450FMix,
      GLSLstd450Step, GLSLstd450Fma, GLSLstd450NMin, GLSLstd450NMax, GLSLstd450NClamp}},
    {kRepeatable,
     {GLSLstd450Radians, GLSLstd450Degrees, GLSLstd450Sin, GLSLstd450Cos, GLSLstd450Tan,
      GLSLstd450Asin, GLSLstd450Acos, GLSLstd450Atan, GLSLstd450Sinh, GLSLstd450Cosh,
      GLSLstd450Tanh, GLSLstd450Asinh, GLSLstd450Acosh, GLSLstd450Atanh, GLSLstd450Atan2,
      GLSLstd450Pow, GLSLstd450Exp, GLSLstd450Log, GLSLstd450Exp2, GLSLstd450Log2, GLSLstd450Sqrt,
      GLSLstd450InverseSqrt, GLSLstd450Determinant, GLSLstd450MatrixInverse, GLSLstd450ModfStruct,
      GLSLstd450SmoothStep, GLSLstd450FrexpStruct, GLSLstd450Ldexp, GLSLstd450PackSnorm4x8,
      GLSLstd450PackUnorm4x8, GLSLstd450PackSnorm2x16, GLSLstd450PackUnorm2x16,
      GLSLstd450PackHalf2x16, GLSLstd450PackDouble2x32, GLSLstd450UnpackSnorm2x16,
      GLSLstd450UnpackUnorm2x16, GLSLstd450UnpackHalf2x16, GLSLstd450UnpackSnorm4x8,
      GLSLstd450UnpackUnorm4x8, GLSLstd450UnpackDouble2x32, GLSLstd450Length, GLSLstd450Distance,
      GLSLstd450Cross, GLSLstd450Normalize, GLSLstd450FaceForward, GLSLstd450Reflect,
      GLSLstd450Refract, GLSLstd450FindILsb, GLSLstd450FindSMsb, GLSLstd450FindUMsb}},
};
// clang-format on

}  // namespace

bool HasTrait(const Instruction& inst, OpTrait trait) {
  uint8_t traits = kCoreTraits.Of(static_cast<uint32_t>(inst.op));
  if (inst.Is(Inst::kUnknown)) {
    traits = kConvergent;
  } else if (inst.Is(Inst::kGlsl)) {
    traits = kGlslTraits.Of(inst.words[1]);
  } else if (inst.op >= Op::OpSDot && inst.op <= Op::OpSUDotAccSat) {
    traits = kRepeatable;
  }
  // All invocations in a scope compute a cooperative matrix together, whatever the opcode.
  if (inst.shape->shape == Shape::kOpaque) traits &= ~(kSpeculatable | kLaneWise);
  return (traits & trait) != 0;
}

}  // namespace foldry::spirv::opt
