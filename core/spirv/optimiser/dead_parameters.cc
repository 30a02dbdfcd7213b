// Removes the parameters that a function does not use, where all its calls can be seen. That
// matters only for the functions that were not inlined.
//
//   int f(int a, int b) { return b; }         int f(int b) { return b; }
//   f(g(), 1);                          =>    g(); f(1);

#include <vector>

#include "core/spirv/optimiser/passes.h"

namespace foldry::spirv::opt {
namespace {

template <typename Visit>
void ForEachInstruction(const Function& function, Visit visit) {
  for (const Block* block : function.layout) {
    for (Instruction& inst : *block) visit(inst);
  }
}

// Returns, for each parameter that the function had, whether it is still there.
std::vector<bool> DropUnused(Draft& draft, Function& function) {
  for (Instruction* parameter : function.parameters) parameter->uses = 0;
  ForEachInstruction(function, [&](const Instruction& inst) {
    draft.ForEachId(inst, [&](Id id) {
      if (draft[id].op == Op::OpFunctionParameter) draft[id].AddUses(1);
    });
  });
  std::vector<bool> stays;
  std::vector<Instruction*> kept;
  std::vector<uint32_t> types = {function.header->type};
  for (Instruction* parameter : function.parameters) {
    stays.push_back(parameter->uses != 0 || parameter->Has(Instruction::kHiddenUse));
    if (!stays.back()) continue;
    kept.push_back(parameter);
    types.push_back(parameter->type);
  }
  if (kept.size() == stays.size()) return {};
  function.parameters = std::move(kept);
  function.header->words[1] = draft.FunctionType(types);
  return stays;
}

}  // namespace

bool RemoveDeadParameters(Draft& draft) {
  std::vector<std::vector<bool>> stays(draft.functions.size());
  bool changed = false;
  for (size_t i = 0; i < stays.size(); ++i) {
    Function& function = draft.functions[i];
    if (function.is_exposed || function.entry == nullptr || function.header->Is(Inst::kUnknown))
      continue;
    stays[i] = DropUnused(draft, function);
    changed |= !stays[i].empty();
  }
  if (!changed) return false;
  draft.needs_folding = true;
  for (const Function& caller : draft.functions) {
    ForEachInstruction(caller, [&](Instruction& call) {
      if (call.op != Op::OpFunctionCall) return;
      const std::vector<bool>& kept =
          stays[draft.FunctionOf(call.words[0]) - draft.functions.data()];
      if (kept.empty()) return;
      std::vector<uint32_t> operands = {call.words[0]};
      for (size_t i = 0; i < kept.size(); ++i) {
        if (kept[i]) operands.push_back(call.words[1 + i]);
      }
      draft.Rewrite(call, Op::OpFunctionCall, operands);
    });
  }
  return true;
}

}  // namespace foldry::spirv::opt
