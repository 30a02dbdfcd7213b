#include "core/spirv/operands.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "core/spirv/unknowns.h"

namespace foldry::spirv {
namespace {

// The bits that make a read more than a read.
constexpr uint32_t kOrderedMemory = 0x1 | 0x8 | 0x10;      // Volatile, MakePointer*
constexpr uint32_t kOrderedTexel = 0x100 | 0x200 | 0x800;  // MakeTexel*, VolatileTexel

class OperandWalk {
 public:
  OperandWalk(Module& module, Inst& inst) : module_(module), inst_(inst), next_(inst.ids) {}

  bool Run(const OpInfo& info) {
    if (inst_.op == Op::OpSpecConstantOp) {
      TakeNestedOperation();
    } else {
      Take(Operands(info.first_operand, info.operand_count));
    }
    if (!missing_ && next_ < inst_.size) {
      GiveUp(absl::StrCat("an operand of ", info.name));
    }
    return !missing_;
  }

 private:
  uint32_t Word(uint32_t position) const { return module_.words[inst_.at + position]; }

  void GiveUp(std::string what) {
    NoteUnknown(module_, std::move(what));
    MarkUnknownOperands(module_, inst_, next_);
    next_ = inst_.size;
  }

  void TakeId() {
    module_.word_kinds[inst_.at + next_++] = WordKind::kId;
    inst_.flags |= Inst::kMixed;
  }

  void TakeNestedOperation() {
    const uint32_t opcode = Word(next_++);
    const OpInfo& nested = Describe(static_cast<Op>(opcode));
    if (nested.name == nullptr) return GiveUp(absl::StrCat("opcode ", opcode));
    missing_ = inst_.size - next_ + nested.fixed_words < nested.least_words;
    for (uint32_t i = 0; i < nested.leading_ids && next_ < inst_.size; ++i) TakeId();
    if (nested.operand_count != 0) Take(Operands(nested.first_operand, nested.operand_count));
  }

  // NOLINTBEGIN(misc-no-recursion): enumerants nest only as deep as the grammar does.
  void Take(absl::Span<const Operand> operands) {
    for (const Operand& operand : operands) {
      if (next_ >= inst_.size) {
        missing_ |= operand.count == Count::kOne && !inst_.Is(Inst::kUnknown);
        return;
      }
      do {
        TakeOne(operand);
      } while (operand.count == Count::kMany && next_ < inst_.size);
    }
  }

  void TakeOne(const Operand& operand) {
    switch (operand.form) {
      case Form::kId:
        return TakeId();
      case Form::kIdAndLiteral:
        TakeId();
        missing_ |= next_++ == inst_.size;
        return;
      case Form::kLiteral:
        ++next_;
        return;
      case Form::kNumber:
        next_ = inst_.size;
        return;
      case Form::kString:
        next_ += module_.StringAt(inst_, next_).size() / 4 + 1;
        missing_ |= next_ > inst_.size;
        return;
      case Form::kValueEnum:
        return TakeParameters(operand.kind, Word(next_++));
      case Form::kBitEnum:
        return TakeMask(operand.kind, Word(next_++));
    }
  }

  void TakeMask(uint8_t kind, uint32_t mask) {
    if ((kind == KindOf(NamedKind::kMemoryAccess) && (mask & kOrderedMemory) != 0) ||
        (kind == KindOf(NamedKind::kImageOperands) && (mask & kOrderedTexel) != 0)) {
      inst_.flags |= Inst::kEffect | Inst::kOrdered;
    }
    for (; mask != 0 && !inst_.Is(Inst::kUnknown); mask &= mask - 1) {
      TakeParameters(kind, mask & (0 - mask));
    }
  }

  void TakeParameters(uint8_t kind, uint32_t value) {
    const Enumerant* enumerant = FindEnumerant(kind, value);
    if (enumerant == nullptr) {
      return GiveUp(absl::StrCat("enumerant ", value, " of ", Describe(inst_.op).name));
    }
    Take(Operands(enumerant->first_operand, enumerant->operand_count));
  }
  // NOLINTEND(misc-no-recursion)

  Module& module_;
  Inst& inst_;
  uint32_t next_;
  bool missing_ = false;
};

}  // namespace

bool ClassifyOperands(Module& module, Inst& inst, const OpInfo& info) {
  return OperandWalk(module, inst).Run(info);
}

}  // namespace foldry::spirv
