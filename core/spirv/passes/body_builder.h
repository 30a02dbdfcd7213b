// Appends instructions to a module, passing over those whose value is already at hand.
#pragma once

#include <array>
#include <cstdint>

#include "absl/types/span.h"
#include "core/base/hash_map.h"
#include "core/base/plain_vector.h"
#include "core/spirv/module.h"
#include "core/spirv/passes/bodies.h"

namespace foldry::spirv {

// No other value may be shared under such an id, nor looked through.
inline constexpr uint32_t kKeepsItsId = Def::kDecorated | Def::kPinned;

// Float arithmetic is left to the driver, whose choice of what to fuse may depend on use counts.
// clang-format off
inline constexpr OpSet kRepeatable = {
    Op::OpAccessChain, Op::OpCompositeExtract, Op::OpUConvert, Op::OpSConvert, Op::OpBitcast,
    Op::OpSNegate, Op::OpIAdd, Op::OpISub, Op::OpIMul, Op::OpUDiv, Op::OpSDiv, Op::OpUMod,
    Op::OpSRem, Op::OpSMod, Op::OpLogicalEqual, Op::OpLogicalNotEqual, Op::OpLogicalOr,
    Op::OpLogicalAnd, Op::OpLogicalNot, Op::OpIEqual, Op::OpINotEqual, Op::OpUGreaterThan,
    Op::OpSGreaterThan, Op::OpUGreaterThanEqual, Op::OpSGreaterThanEqual, Op::OpULessThan,
    Op::OpSLessThan, Op::OpULessThanEqual, Op::OpSLessThanEqual, Op::OpShiftRightLogical,
    Op::OpShiftRightArithmetic, Op::OpShiftLeftLogical, Op::OpBitwiseOr, Op::OpBitwiseXor,
    Op::OpBitwiseAnd, Op::OpNot, Op::OpBitFieldInsert, Op::OpBitFieldSExtract,
    Op::OpBitFieldUExtract, Op::OpBitReverse, Op::OpBitCount};
// clang-format on

// Blocks must be built in the preorder of their dominator tree.
class BodyBuilder {
 public:
  BodyBuilder(Module& module, Bodies& bodies, Arena& scratch);

  // Where the instructions that are made next belong.
  void MoveTo(BlockIndex block, uint32_t line) {
    block_ = block;
    line_ = line;
  }

  // Returns the id that holds the instruction's value, which may be an earlier instruction's.
  Id Add(const Inst& inst);
  // The same, and quicker, for one of the input's whose operands are only these ids. It returns 0
  // unless it finds an earlier one.
  template <size_t kCount>
  Id AddAgain(InstIndex input, const std::array<Id, kCount>& operands) {
    // After this, `inst` stays where it is.
    module_.insts.MakeRoom(1);
    const Inst& inst = module_.insts[input];
    if (const Id earlier = FindEarlier(inst, operands)) return earlier;
    bodies_.users.AddToEach(operands, Put(inst));
    return 0;
  }
  // Appends the instruction whatever came before.
  void Append(const Inst& inst);
  // The same, though its operands may change until the function ends.
  void AppendPhi(const Inst& phi);
  // Calls settle(phi) for each of the function's phis, after which it must be final.
  template <typename Settle>
  void EndFunction(Settle settle) {
    for (const InstIndex phi : phis_) {
      settle(module_.insts[phi]);
      NoteUses(phi, module_.insts[phi]);
    }
    phis_.clear();
  }

  // An instruction that is not yet in the module. The first `ids` operands are ids.
  Inst Make(Op op, TypeIndex type, absl::Span<const uint32_t> operands, uint32_t ids);
  // The same, with room for operands that the caller fills in. Its Access is kNone, unlike that of
  // the input's phis, since no pointer is promoted.
  Inst MakePhi(TypeIndex type, uint32_t inputs);

  // Looks through the instructions that built `composite`. If an OpCompositeExtract is still
  // needed, it defines `result`, or a new id where that is 0.
  Id Extract(TypeIndex type, Id composite, absl::Span<const uint32_t> path, Id result = 0);
  Id Undef(TypeIndex type);

  // Appends the OpUndefs that were handed out.
  void Finish();

 private:
  struct Recent {
    uint32_t tag;  // more bits of the hash
    InstIndex inst;
  };

  Id NewId(TypeIndex type, uint32_t flags);
  bool LoadsFixedValue(const Inst& load) const;
  bool MayStandFor(const Inst& earlier, const Inst& inst) const;
  void NoteUses(InstIndex index, const Inst& inst);

  // Appends the instruction, and leaves its uses to the caller.
  InstIndex Put(const Inst& inst) {
    const InstIndex index = module_.insts.size();
    if (inst.result != 0) module_.defs[inst.result].index = index;
    if (inst.is_notable()) bodies_.notable.push_back(index);
    module_.insts.push_back(inst);
    return index;
  }

  // Returns 0 if no equal instruction dominates this one, which must then be appended.
  template <typename Words>
  Id FindEarlier(const Inst& inst, const Words& words) {
    if (inst.flags != 0 ||
        !(inst.op == Op::OpLoad ? LoadsFixedValue(inst) : kRepeatable.Has(inst.op)) ||
        module_.defs[inst.result].Is(kKeepsItsId)) {
      return 0;
    }
    const uint64_t hash =
        (static_cast<uint32_t>(inst.op) + (uint64_t{words[0]} << 8) +
         (uint64_t{words[words.size() / 2]} << 16) + (uint64_t{words.back()} << 24)) *
        0x9E3779B97F4A7C15;
    Recent& entry = recent_[hash >> recent_shift_];
    const auto tag = static_cast<uint32_t>(hash >> 8);
    if (entry.tag == tag && MayStandFor(module_.insts[entry.inst], inst)) [[unlikely]] {
      return module_.insts[entry.inst].result;
    }
    entry = {tag, static_cast<InstIndex>(module_.insts.size())};
    return 0;
  }

  Module& module_;
  Bodies& bodies_;
  PlainVector<InstIndex> phis_;
  BlockIndex block_ = 0;
  uint32_t line_ = 0;
  // A cache by hash: a collision only costs a repeated instruction.
  PlainVector<Recent> recent_;
  int recent_shift_;  // takes a hash to a place in it
  HashMap<TypeIndex, Id> undef_of_;
  PlainVector<Inst> undefs_;
};

}  // namespace foldry::spirv
