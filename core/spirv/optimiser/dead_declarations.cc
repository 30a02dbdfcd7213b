// A fold is a fifth of the optimiser's work. Where the passes since the last one only shared,
// rewrote and moved values, another would find nothing but the declarations that they left unused.
//
//   %two = OpConstant %uint 2
//   %one = OpConstant %uint 1              =>    %one = OpConstant %uint 1
//   %y = OpShiftLeftLogical %x %one              %y = OpShiftLeftLogical %x %one

#include <algorithm>

#include "core/spirv/optimiser/passes.h"

namespace foldry::spirv::opt {
namespace {

class DeadDeclarationRemover {
 public:
  explicit DeadDeclarationRemover(Draft& draft)
      : draft_(draft), input_(draft.input), is_used_(draft.id_bound()) {}

  void Run() {
    for (const Function& function : draft_.functions) NoteUses(function);
    for (const InstIndex index : input_.trailer) NoteUses(input_.insts[index]);
    // These stay. Only they can refer to a later declaration, so one walk backwards finds the rest.
    for (const InstIndex index : input_.statements) {
      if (!MayGo(index)) NoteUses(input_.insts[index]);
    }
    for (const InstIndex index : input_.id_decorations) NoteUses(input_.insts[index]);

    std::vector<Instruction*>& added = draft_.added_globals;
    for (size_t i = added.size(); i-- > 0;) {
      if (is_used_[added[i]->result] != 0) NoteUses(*added[i]);
    }
    std::erase_if(added, [&](const Instruction* inst) { return is_used_[inst->result] == 0; });
    for (InstIndex index = input_.globals.limit; index-- > input_.globals.first;) {
      const Inst& inst = input_.insts[index];
      if (inst.result == 0) continue;
      if (is_used_[inst.result] == 0 && MayGo(index)) {
        draft_.dropped_globals.push_back(index);
      } else {
        NoteUses(inst);
      }
    }
    std::reverse(draft_.dropped_globals.begin(), draft_.dropped_globals.end());
  }

 private:
  bool MayGo(InstIndex index) const {
    const Inst& inst = input_.insts[index];
    const Def& def = input_.defs[inst.result];
    // A struct's members may have names and decorations.
    const bool is_plain = inst.family == Family::kConstant || inst.op == Op::OpUndef ||
                          (inst.family == Family::kType && inst.op != Op::OpTypeStruct);
    return is_plain && inst.result != 0 && index >= input_.annotating.limit &&
           def.annotation == 0 && !def.Is(Def::kDecorated | Def::kPinned);
  }

  void NoteUses(const Inst& inst) {
    is_used_[inst.type] = 1;
    input_.ForEachId(inst, [this](Id id) { is_used_[id] = 1; });
  }

  void NoteUses(const Instruction& inst) {
    is_used_[inst.type] = 1;
    draft_.ForEachId(inst, [this](Id id) { is_used_[id] = 1; });
  }

  void NoteUses(const Function& function) {
    NoteUses(*function.header);
    for (const Instruction* parameter : function.parameters) NoteUses(*parameter);
    for (const Block* block : function.layout) {
      for (const Instruction& inst : *block) NoteUses(inst);
    }
  }

  Draft& draft_;
  const Module& input_;
  Table<Id, Mark> is_used_;
};

}  // namespace

void RemoveDeadDeclarations(Draft& draft) { DeadDeclarationRemover(draft).Run(); }

}  // namespace foldry::spirv::opt
