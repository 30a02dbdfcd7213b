// What the Khronos grammar says of each opcode and enumerant. The tables are generated.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "spirv/unified1/spirv.hpp11"

namespace foldry::spirv {

using spv::Op;

// Opcodes that the oldest headers we build with do not name.
inline constexpr Op kOpTypeTensor{4163};
inline constexpr Op kOpGraphEntryPoint{4182};
inline constexpr Op kOpGraph{4183};
inline constexpr Op kOpTypeUntypedPointer{4417};
inline constexpr Op kOpUntypedVariable{4418};
inline constexpr Op kOpUntypedAccessChain{4419};
inline constexpr Op kOpUntypedInBoundsAccessChain{4420};
inline constexpr Op kOpUntypedPtrAccessChain{4423};
inline constexpr Op kOpUntypedInBoundsPtrAccessChain{4424};
inline constexpr Op kOpUntypedArrayLength{4425};
inline constexpr Op kOpExtInstWithForwardRefs{4433};
inline constexpr Op kOpTypeCooperativeMatrix{4456};
inline constexpr Op kOpConstantCompositeReplicate{4461};
inline constexpr Op kOpSpecConstantCompositeReplicate{4462};
inline constexpr Op kOpCompositeConstructReplicate{4463};
inline constexpr Op kOpTypeVectorId{5288};
inline constexpr Op kOpTypeTensorLayout{5370};
inline constexpr Op kOpTypeTensorView{5371};

// Where an instruction stands in a module.
enum class Place : uint8_t {
  kAnywhere,
  kModule,  // before the first function
  kCall,
  kUndef,
  kLine,
  kLabel,
  kMerge,
  kTerminator,
  kFunction,
  kParameter,
  kFunctionEnd,
};

// The groups of opcodes that passes treat alike.
enum class Family : uint8_t {
  kOther,
  kAnnotation,  // it names or decorates its first operand, and is nothing without it
  kType,
  kConstant,
  kFlow,  // it begins a function or ends a block, and has no effect beyond that
};

// What an instruction does with the pointer or image that is its first operand.
enum class Access : uint8_t {
  kNone,  // it takes no pointers or images
  kReference,
  kChain,
  kUntypedChain,  // a type comes before the pointer
  kLoad,
  kStore,
  kAtomicLoad,
  kAtomic,
  kRead,   // any operand may be read, and none is written
  kOther,  // any operand may be read, and written unless the instruction is pure
};

enum class Form : uint8_t { kId, kLiteral, kString, kNumber, kIdAndLiteral, kValueEnum, kBitEnum };
enum class Count : uint8_t { kOne, kOptional, kMany };

struct Operand {
  Form form;
  Count count;
  uint8_t kind;  // which enumeration
};

// The instruction stays even if its result is unused.
inline constexpr uint8_t kHasEffect = 4;

// "Operands" are the words after the result type and the result.
struct alignas(32) OpInfo {
  const char* name = nullptr;  // null for an opcode newer than the grammar
  uint16_t first_operand = 0;  // of those after the leading ids
  uint8_t operand_count = 0;
  uint16_t leading_ids = 0;
  // These four are laid out as in Inst, so that the reader copies them as one word.
  uint8_t flags = kHasEffect;
  Access access = Access::kOther;
  Family family = Family::kOther;
  Place place = Place::kAnywhere;
  uint8_t fixed_words = 1;  // 2 with a result, and 3 with its type too
  // With this many operands or more, some are neither leading ids nor plain literals.
  uint16_t tail_from = 0;
  // Where the last operand stands, if it is an enumerant of kind `enum_kind` and only ids and
  // single literals come before it; otherwise 0xFF.
  uint8_t enum_at = 0xFF;
  uint8_t enum_kind = 0;
  uint8_t least_words = 1;
  // A bit for each of the first operands that is a scope or memory semantics.
  uint8_t scope_operands = 0;

  bool pure() const { return flags == 0; }
};

struct Enumerant {
  uint32_t value;
  const char* name;
  uint16_t first_operand;
  uint8_t operand_count;
};

// In the order of the generator's NAMED_KINDS.
enum class NamedKind : uint8_t {
  kBuiltIn,
  kCapability,
  kDecoration,
  kExecutionModel,
  kImageOperands,
  kMemoryAccess,
};

// A set of core opcodes, for one test in place of a switch's many.
class OpSet {
 public:
  constexpr OpSet(std::initializer_list<Op> ops) {
    for (const Op op : ops) has_.at(static_cast<size_t>(op)) = true;
  }

  constexpr bool Has(Op op) const {
    return static_cast<size_t>(op) < has_.size() && has_[static_cast<size_t>(op)];
  }

 private:
  std::array<bool, 256> has_{};
};

constexpr uint32_t FirstWord(Op op, uint32_t word_count) {
  return word_count << 16 | static_cast<uint32_t>(op);
}

const OpInfo& Describe(Op op);
// Whether the operands end in a common enumerant with literal parameters, and so hold no more ids.
bool EndsInPlainEnumerant(const OpInfo& info, absl::Span<const uint32_t> operands);
absl::Span<const Operand> Operands(uint16_t first, uint8_t count);
uint8_t KindOf(NamedKind kind);
// Null for a value newer than the grammar.
const Enumerant* FindEnumerant(uint8_t kind, uint32_t value);
// The specification's name, or else the number.
std::string EnumerantName(NamedKind kind, uint32_t value);
bool ImpliesShader(spv::Capability capability);
bool IsKnownExtension(absl::string_view name);

}  // namespace foldry::spirv
