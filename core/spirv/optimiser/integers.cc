#include "core/spirv/optimiser/integers.h"

#include <array>

namespace foldry::spirv::opt {
namespace {

constexpr std::array<IntegerOp, 256> MakeIntegerOps() {
  using S = scalar::Op;
  std::array<IntegerOp, 256> table{};
  const auto unary = [&](Op op, S as) { table.at(static_cast<size_t>(op)) = {as, 1}; };
  const auto binary = [&](Op op, S as) { table.at(static_cast<size_t>(op)) = {as, 2}; };
  const auto swapped = [&](Op op, S as) { table.at(static_cast<size_t>(op)) = {as, 2, true}; };
  const auto commuting = [&](Op op, S as) {
    table.at(static_cast<size_t>(op)) = {as, 2, false, true};
  };
  unary(Op::OpSNegate, S::kNeg);
  unary(Op::OpNot, S::kNot);
  unary(Op::OpLogicalNot, S::kNot);
  unary(Op::OpUConvert, S::kUConvert);
  unary(Op::OpSConvert, S::kSConvert);
  commuting(Op::OpIAdd, S::kAdd);
  commuting(Op::OpIMul, S::kMul);
  commuting(Op::OpBitwiseAnd, S::kAnd);
  commuting(Op::OpBitwiseOr, S::kOr);
  commuting(Op::OpBitwiseXor, S::kXor);
  commuting(Op::OpLogicalAnd, S::kAnd);
  commuting(Op::OpLogicalOr, S::kOr);
  commuting(Op::OpLogicalEqual, S::kEq);
  commuting(Op::OpLogicalNotEqual, S::kNe);
  commuting(Op::OpIEqual, S::kEq);
  commuting(Op::OpINotEqual, S::kNe);
  binary(Op::OpISub, S::kSub);
  binary(Op::OpUDiv, S::kUDiv);
  binary(Op::OpSDiv, S::kSDiv);
  binary(Op::OpUMod, S::kURem);
  binary(Op::OpSRem, S::kSRem);
  binary(Op::OpSMod, S::kSMod);
  binary(Op::OpShiftLeftLogical, S::kShl);
  binary(Op::OpShiftRightLogical, S::kLShr);
  binary(Op::OpShiftRightArithmetic, S::kAShr);
  binary(Op::OpULessThan, S::kULt);
  binary(Op::OpULessThanEqual, S::kULe);
  binary(Op::OpSLessThan, S::kSLt);
  binary(Op::OpSLessThanEqual, S::kSLe);
  swapped(Op::OpUGreaterThan, S::kULt);
  swapped(Op::OpUGreaterThanEqual, S::kULe);
  swapped(Op::OpSGreaterThan, S::kSLt);
  swapped(Op::OpSGreaterThanEqual, S::kSLe);
  return table;
}

constexpr std::array<IntegerOp, 256> kIntegerOps = MakeIntegerOps();

// 0 for an opcode that EvaluateInteger does not know.
uint32_t OperandCount(Op op) {
  if (op == Op::OpSelect) return 3;
  return op == Op::OpBitcast || op == Op::OpCopyObject ? 1 : DescribeIntegerOp(op).operands;
}

bool IsIntegerOrBool(const Type& type) {
  return type.shape == Shape::kScalar && !type.scalar.is_float() && !type.storage_only;
}

}  // namespace

const IntegerOp& DescribeIntegerOp(Op op) {
  const auto opcode = static_cast<size_t>(op);
  return kIntegerOps[opcode < kIntegerOps.size() ? opcode : 0];
}

bool IsIntegerInstruction(const Draft& draft, const Instruction& inst) {
  const uint32_t operands = OperandCount(inst.op);
  if (operands == 0 || inst.size != operands || inst.flags != 0 || !IsIntegerOrBool(*inst.shape) ||
      inst.Has(Instruction::kOtherDecoration)) {
    return false;
  }
  for (const Id id : inst.operands()) {
    if (!IsIntegerOrBool(draft.TypeOf(id))) return false;
  }
  return true;
}

std::optional<uint64_t> EvaluateInteger(Op op, scalar::Type result, scalar::Type operand,
                                        std::span<const uint64_t> operands) {
  if (op == Op::OpSelect) return operands[operands[0] != 0 ? 1 : 2];
  const IntegerOp& integer = DescribeIntegerOp(op);
  if (integer.operands == 0) return operands[0] & result.mask();
  const uint64_t first = operands.front();
  const uint64_t last = operands.back();
  const std::optional<scalar::Result> folded = scalar::Evaluate(
      integer.scalar, result, operand, integer.swaps ? last : first, integer.swaps ? first : last);
  if (!folded) return std::nullopt;
  return folded->bits & result.mask();
}

Id FoldKnownInteger(Draft& draft, const Instruction& inst) {
  std::array<uint64_t, 3> bits{};
  if (inst.size == 0 || inst.size != OperandCount(inst.op) || inst.ids != inst.size) return 0;
  for (uint32_t i = 0; i < inst.size; ++i) {
    const std::optional<uint64_t> operand = draft.BitsOf(inst.words[i]);
    if (!operand) return 0;
    bits[i] = *operand;
  }
  if (inst.Has(Instruction::kPinned) || !IsIntegerInstruction(draft, inst)) return 0;
  const std::optional<uint64_t> result = EvaluateInteger(
      inst.op, inst.shape->scalar, draft.TypeOf(inst.words[0]).scalar, {bits.data(), inst.size});
  return result ? draft.Constant(inst.type, *result) : Id{0};
}

}  // namespace foldry::spirv::opt
