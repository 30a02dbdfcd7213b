#include "core/spirv/optimiser/single_stores.h"

namespace foldry::spirv::opt {

SingleStores::SingleStores(const Draft& draft, const InlinePlan& plan)
    : draft_(draft), pointers_(draft.id_bound()) {
  // Callees first, since their parameters decide about the arguments.
  for (size_t i = plan.order().size(); i-- > 0;) {
    const Function& function = *plan.order()[i];
    for (const Instruction* parameter : function.parameters) {
      if (plan.MayBeCopied(function)) Consider(*parameter, function.entry->label);
    }
    for (const Block* block : function.layout) {
      for (const Instruction* inst = block->first; inst != block->last; inst = inst->next) {
        if (inst->op == Op::OpLoad) {
          if (inst->size == 1 && !inst->Has(Instruction::kPinned) &&
              inst->type == ContentOf(inst->words[0])) {
            NoteRead(inst->words[0], *inst);
          }
        } else if (inst->op == Op::OpStore) {
          VisitStore(*inst);
        } else if (inst->op == Op::OpVariable) {
          if (inst->size == 1) Consider(*inst, 0);
        } else if (inst->op == Op::OpFunctionCall) {
          VisitCall(*inst);
        }
      }
    }
  }
}

Id SingleStores::ContentOf(Id pointer) const {
  return draft_.input.types[draft_.TypeOf(pointer).element].id;
}

// The reader has counted the uses of the input's ids alone.
void SingleStores::Consider(const Instruction& pointer, Id home) {
  const Module& input = draft_.input;
  const Type& type = *pointer.shape;
  if (pointer.result < input.uses.size() && !pointer.Has(Instruction::kPinned) &&
      type.shape == Shape::kPointer && type.storage == spv::StorageClass::Function &&
      input.types[type.element].promotable) {
    pointers_[pointer.result] = {input.uses[pointer.result] + 1, home};
  }
}

void SingleStores::VisitStore(const Instruction& store) {
  Pointer& pointer = pointers_[store.words[0]];
  if (pointer.uses_left == 0 || pointer.home != 0 || store.size != 2) return;
  const Instruction& value = draft_[store.words[1]];
  if (value.type != ContentOf(store.words[0]) || value.op == Op::OpFunction) return;
  pointer.home = store.block->label;
  --pointer.uses_left;
}

void SingleStores::VisitCall(const Instruction& call) {
  if (call.Is(Inst::kUnknown)) return;
  const Function& callee = draft_.functions[draft_.input.FunctionOf(call.words[0]) - 1];
  for (size_t i = 0; i < callee.parameters.size(); ++i) {
    const Instruction& parameter = *callee.parameters[i];
    const Id argument = call.words[1 + i];
    if (Has(parameter.result) && draft_[argument].type == parameter.type) NoteRead(argument, call);
  }
}

// In its own block, the store has come first if it has been seen.
void SingleStores::NoteRead(Id id, const Instruction& reader) {
  Pointer& pointer = pointers_[id];
  if (pointer.home != 0 && draft_.BlockOf(pointer.home)->Dominates(*reader.block))
    --pointer.uses_left;
}

}  // namespace foldry::spirv::opt
