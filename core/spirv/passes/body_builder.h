// Appends instructions to a module, passing over those whose value is already at hand.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "core/spirv/module.h"
#include "core/spirv/passes/bodies.h"

namespace foldry::spirv {

// Blocks must be built in the preorder of their dominator tree.
class BodyBuilder {
 public:
  BodyBuilder(Module& module, Bodies& bodies);

  // Where the instructions that are made next belong.
  void MoveTo(BlockIndex block, uint32_t line) {
    block_ = block;
    line_ = line;
  }

  // Returns the id that holds the instruction's value, which may be an earlier instruction's.
  Id Add(const Inst& inst);
  // The same for one of the input's, whose operands have been renamed.
  Id AddAgain(InstIndex index);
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
  bool IsRepeatable(const Inst& inst) const;
  // These take the newest instruction.
  Id ShareOrKeep(const Inst& inst);
  void Keep(const Inst& inst);
  void NoteUses(InstIndex index, const Inst& inst);
  // Returns 0 if no equal instruction dominates this one.
  Id FindOrRemember(const Inst& inst);

  Module& module_;
  Bodies& bodies_;
  std::vector<InstIndex> phis_;
  BlockIndex block_ = 0;
  uint32_t line_ = 0;
  // A cache by hash: a collision only costs a repeated instruction.
  std::vector<Recent> recent_;
  int recent_shift_;  // takes a hash to a place in it
  absl::flat_hash_map<TypeIndex, Id> undef_of_;
  std::vector<Inst> undefs_;
};

}  // namespace foldry::spirv
