// Evaluates a draft's scalar integer and boolean instructions.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/scalar/evaluate.h"
#include "core/spirv/optimiser/draft.h"

namespace foldry::spirv::opt {

struct IntegerOp {
  scalar::Op scalar{};
  uint8_t operands = 0;  // 0 for an opcode that is none of these
  bool swaps = false;    // `scalar` takes the operands in the other order
  bool commutes = false;
};

const IntegerOp& DescribeIntegerOp(Op op);

// Whether EvaluateInteger knows the instruction, and all its types are integers or booleans.
bool IsIntegerInstruction(const Draft& draft, const Instruction& inst);

// Empty where the result is undefined. Besides those of DescribeIntegerOp, `op` may be OpSelect,
// OpBitcast or OpCopyObject. `operand` is the type of the first operand.
std::optional<uint64_t> EvaluateInteger(Op op, scalar::Type result, scalar::Type operand,
                                        std::span<const uint64_t> operands);

// FoldInteger's work once the first operand is known to be a constant.
Id FoldKnownInteger(Draft& draft, const Instruction& inst);

// The constant that an instruction of this kind gives for these operands, or 0.
inline Id FoldInteger(Draft& draft, const Instruction& inst) {
  const bool may_fold = inst.ids != 0 && draft[inst.words[0]].Has(Instruction::kScalarConstant);
  return may_fold ? FoldKnownInteger(draft, inst) : Id{0};
}

}  // namespace foldry::spirv::opt
