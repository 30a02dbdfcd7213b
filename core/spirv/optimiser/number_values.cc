// Value numbering: an instruction gives way to an equal one that dominates it. Each is simplified
// first, by the integer rules, by composites.cc and by forward_loads.cc, so that more become equal.
//
//   %a = OpIAdd %x %y                      %a = OpIAdd %x %y
//   if (c) { %b = OpIAdd %y %x      =>     if (c) { use(%a) }
//            use(%b) }
//
// Nothing moves. Float instructions are shared only when they are the same in every operand and
// decoration.

#include <algorithm>
#include <bit>
#include <utility>

#include "core/spirv/optimiser/composites.h"
#include "core/spirv/optimiser/forward_loads.h"
#include "core/spirv/optimiser/integers.h"
#include "core/spirv/optimiser/op_traits.h"
#include "core/spirv/optimiser/passes.h"
#include "core/spirv/optimiser/rewrite.h"

namespace foldry::spirv::opt {
namespace {

// How often one instruction is rewritten, and how deeply one rewrite leads to another.
constexpr int kMostRewrites = 6;

// Their result is the same whatever the signedness of their operands' and their result's types.
constexpr OpSet kSignless = {Op::OpIAdd,
                             Op::OpISub,
                             Op::OpIMul,
                             Op::OpSNegate,
                             Op::OpNot,
                             Op::OpBitwiseAnd,
                             Op::OpBitwiseOr,
                             Op::OpBitwiseXor,
                             Op::OpShiftLeftLogical,
                             Op::OpShiftRightLogical,
                             Op::OpShiftRightArithmetic};

bool IsComparison(Op op) { return op >= Op::OpIEqual && op <= Op::OpSLessThanEqual; }

bool AreEqual(const Instruction& a, const Instruction& b) {
  return a.op == b.op && a.type == b.type && a.size == b.size && a.traits == b.traits &&
         std::equal(a.words, a.words + a.size, b.words, std::equal_to());
}

// The latest instruction of each value. A search gives up after a few slots and overwrites one,
// which only costs a missed repetition, so no input makes the table slow.
class ValueTable {
 public:
  ValueTable(const Draft& draft, size_t instructions)
      : draft_(draft), slots_(std::bit_ceil(2 * instructions + 8)) {}

  // Returns the result of an equal instruction that `inst` may use. Otherwise it enters `inst`, and
  // returns 0.
  Id FindOrAdd(const Instruction& inst, bool only_in_block) {
    constexpr int kMostProbes = 8;
    uint64_t hash = static_cast<uint32_t>(inst.op) + (uint64_t{inst.type} << 16);
    for (const uint32_t word : inst.operands()) hash = (hash + word) * 0x9E3779B97F4A7C15;
    const auto tag = static_cast<uint32_t>(hash >> 8);
    for (size_t probe = 0;; ++probe) {
      Slot& slot = slots_[((hash >> 32) + probe) & (slots_.size() - 1)];
      const bool is_equal = slot.tag == tag && AreEqual(draft_[slot.value], inst);
      if (is_equal) {
        const Block& home = *draft_[slot.value].block;
        if (only_in_block ? &home == inst.block : home.Dominates(*inst.block)) return slot.value;
      }
      if (slot.value == 0 || is_equal || probe == kMostProbes) {
        slot = {tag, inst.result};
        return 0;
      }
    }
  }

 private:
  struct Slot {
    uint32_t tag;  // more bits of the hash
    Id value;
  };

  const Draft& draft_;
  PlainVector<Slot> slots_;
};

class ValueNumbering {
 public:
  ValueNumbering(Draft& draft, const Function& function)
      : draft_(draft),
        function_(function),
        table_(draft, function.rough_size),
        memory_(draft, function) {}

  bool Run() {
    for (const Block* block : function_.layout) {
      memory_.EnterBlock(*block);
      for (Instruction& inst : *block) {
        draft_.ResolveOperands(inst);
        if (const Id value = Number(inst)) {
          // The signature may then know better where a pointer or a handle leads.
          draft_.needs_folding |= inst.shape->refers && !AreEqual(draft_[value], inst);
          draft_.Replace(inst.result, value);
          Draft::Remove(inst);
          changed_ = true;
        }
      }
    }
    draft_.ApplyReplacementsToPhis(function_);
    draft_.needs_folding |= memory_.MayHaveLeftVariableUnread();
    return changed_;
  }

 private:
  // NOLINTBEGIN(misc-no-recursion): kMostRewrites bounds the depth.

  // Returns the value that replaces the instruction, or 0 if it stays.
  Id Number(Instruction& inst) {
    if (inst.op == Op::OpPhi) return NumberPhi(inst);
    if (inst.op == Op::OpLoad) {
      const Id value = memory_.VisitLoad(inst);
      if (value != inst.result) return value;
      changed_ = true;
    }
    if (!HasTrait(inst, kRepeatable)) {
      memory_.Visit(inst);
      return 0;
    }
    if (inst.Has(Instruction::kOtherDecoration | Instruction::kHiddenUse)) return 0;
    for (int i = 0; i < kMostRewrites && !inst.Has(Instruction::kPinned); ++i) {
      const Id value = Simplify(inst);
      if (value == 0) break;
      if (value != inst.result) return value;
      draft_.needs_folding |= inst.shape->refers;
      changed_ = true;
    }
    // An OpSampledImage must be in the block of its uses.
    return table_.FindOrAdd(inst, inst.shape->shape == Shape::kHandle);
  }

  // Returns as SimplifyComposite does.
  Id Simplify(Instruction& inst) {
    if (inst.op == Op::OpCopyObject) return IfMayStandFor(inst.words[0], inst);
    if (inst.op == Op::OpSelect && inst.words[1] == inst.words[2])
      return IfMayStandFor(inst.words[1], inst);
    if (inst.op == Op::OpBitcast) return SimplifyBitcast(inst);
    if (inst.traits == 0) SkipSignCasts(inst);
    const IntegerOp& integer = DescribeIntegerOp(inst.op);
    if (integer.operands == 0 && inst.op != Op::OpSelect) return SimplifyComposite(draft_, inst);
    OrderOperands(inst, integer);
    if (const Id constant = FoldInteger(draft_, inst)) return constant;
    if (depth_ == kMostRewrites) return 0;
    return RewriteInteger(draft_, inst, [&](Op op, Id type, Words operands) {
      return EmitBefore(inst, draft_.Make(op, type, operands));
    });
  }

  Id EmitBefore(Instruction& place, Instruction& inst) {
    Draft::InsertBefore(place, inst);
    ++depth_;
    const Id value = Number(inst);
    --depth_;
    if (value == 0) return inst.result;
    Draft::Remove(inst);
    return value;
  }

  // NOLINTEND(misc-no-recursion)

  Id IfMayStandFor(Id value, const Instruction& inst) const {
    return draft_[value].type == inst.type && draft_[value].op != Op::OpSampledImage ? value
                                                                                     : Id{0};
  }

  Id NumberPhi(const Instruction& phi) {
    if (phi.Has(Instruction::kPinned)) return 0;
    Id only = 0;
    bool agree = true;
    for (uint32_t i = 0; i < phi.size; i += 2) {
      if (phi.words[i] == phi.result) continue;
      agree &= only == 0 || only == phi.words[i];
      only = phi.words[i];
    }
    const Block* const home = draft_[only].block;
    if (agree && (home == nullptr || (home != phi.block && home->Dominates(*phi.block)))) {
      return IfMayStandFor(only, phi);
    }
    // The inputs that come round a loop have not been numbered yet.
    return phi.block->is_loop() ? Id{0} : table_.FindOrAdd(phi, true);
  }

  // One spelling for each operation: `<` and not `>`, constants last, and otherwise by id.
  void OrderOperands(Instruction& inst, const IntegerOp& integer) const {
    if (integer.operands != 2) return;
    uint32_t* const words = inst.words;
    const auto key = [this](Id id) { return std::pair(draft_[id].block == nullptr, uint32_t{id}); };
    if (integer.swaps || (integer.commutes && key(words[0]) > key(words[1])))
      std::swap(words[0], words[1]);
    // Each `<` opcode is four after its `>`.
    static_assert(
        static_cast<int>(Op::OpSLessThanEqual) - static_cast<int>(Op::OpSGreaterThanEqual) == 4);
    if (integer.swaps) inst.op = static_cast<Op>(static_cast<uint32_t>(inst.op) + 4);
  }

  // Whether `inst` is an OpBitcast that changes nothing but an integer's signedness.
  bool IsSignCast(const Instruction& inst) const {
    if (inst.op != Op::OpBitcast || inst.traits != 0 || inst.flags != 0) return false;
    const Type& to = *inst.shape;
    const Type& from = draft_.TypeOf(inst.words[0]);
    return to.lanes() != 0 && to.lanes() == from.lanes() && to.scalar.is_integer() &&
           from.scalar.is_integer() && to.scalar.width == from.scalar.width;
  }

  void SkipSignCasts(Instruction& inst) {
    if (!kSignless.Has(inst.op) && !IsComparison(inst.op)) return;
    for (uint32_t& word : inst.operands()) {
      if (!IsSignCast(draft_[word])) continue;
      word = draft_[word].words[0];
      // Both the cast and this instruction may now use it.
      draft_[word].AddUses(2);
      changed_ = true;
    }
  }

  Id SimplifyBitcast(Instruction& inst) {
    if (const Id constant = FoldInteger(draft_, inst)) return constant;
    if (const Id same = IfMayStandFor(inst.words[0], inst)) return same;
    const Instruction& source = draft_[inst.words[0]];
    if (source.traits != 0 || source.flags != 0 || inst.traits != 0) return 0;
    if (kSignless.Has(source.op) && IsSignCast(inst) && ServesOnly(source, inst)) {
      draft_.Rewrite(inst, source.op, {source.words, source.size});
      return inst.result;
    }
    // A float in between might have lost a denormal or the bits of a NaN.
    if (source.op != Op::OpBitcast || source.shape->lanes() == 0 ||
        !source.shape->scalar.is_integer() || inst.shape->lanes() == 0 ||
        draft_.TypeOf(source.words[0]).lanes() == 0) {
      return 0;
    }
    // The lanes of one type must be a whole number of the other's, which powers of two are.
    if (!std::has_single_bit(inst.shape->lanes()) && !IsSignCast(source)) return 0;
    inst.words[0] = source.words[0];
    return inst.result;
  }

  Draft& draft_;
  const Function& function_;
  ValueTable table_;
  LoadForwarder memory_;
  int depth_ = 0;
  bool changed_ = false;
};

}  // namespace

bool NumberValues(Draft& draft, Function& function) {
  return ValueNumbering(draft, function).Run();
}

}  // namespace foldry::spirv::opt
