// How types, constants and operations are spelled in C.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "core/graph/emit/c_text.h"
#include "core/graph/ranges.h"

namespace foldry::graph {

// Halide's error codes, which both ABIs return.
enum CError : int8_t {
  kOutOfBounds = -4,
  kAllocationTooLarge = -5,
  kExtentTooLarge = -6,
  kConstraintViolated = -8,
  kParameterTooSmall = -9,
  kParameterTooLarge = -10,
  kOutOfMemory = -11,
  kRequirementFailed = -27,
  kDeviceDirty = -44,
};

// Of one lane. An f16 is held as its bits.
absl::string_view CType(Type type);
// In memory a bool is a byte, which may hold anything.
inline absl::string_view CStorageType(Type type) {
  return type.is_bool() ? "uint8_t" : CType(type);
}

// With a space on each side, or empty if the operation has none.
absl::string_view COperator(Op op);

std::string CConstant(Type type, uint64_t bits);
std::string CBitcast(Type to, Type from, absl::string_view value);

// Writes the expression of a legalized arithmetic node.
void WriteCExpression(const Nodes& nodes, const Ranges& ranges, NodeId id,
                      const std::array<COperand, 3>& operands, CText& out);

// Letters and digits stay, and all else becomes "_". The result is safe in a comment too.
std::string CWord(absl::string_view text);

}  // namespace foldry::graph
