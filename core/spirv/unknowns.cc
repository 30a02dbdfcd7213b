#include "core/spirv/unknowns.h"

#include <algorithm>
#include <utility>

namespace foldry::spirv {
namespace {

constexpr size_t kMostUnknowns = 16;

bool TakesOnlyLiterals(Op op) {
  return op == Op::OpDecorate || op == Op::OpMemberDecorate || op == Op::OpDecorateString ||
         op == Op::OpMemberDecorateString || op == Op::OpExecutionMode || op == Op::OpTypeFloat;
}

}  // namespace

void MarkUnknownOperands(Module& module, Inst& inst, uint32_t first) {
  inst.flags |= Inst::kUnknown | Inst::kEffect;
  if (TakesOnlyLiterals(inst.op)) return;
  for (uint32_t i = first; i < inst.size; ++i) module.word_kinds[inst.at + i] = WordKind::kMaybeId;
}

void NoteUnknown(Module& module, std::string what) {
  std::vector<std::string>& unknowns = module.unknowns;
  if (unknowns.size() < kMostUnknowns &&
      std::find(unknowns.begin(), unknowns.end(), what) == unknowns.end()) {
    unknowns.push_back(std::move(what));
  }
}

void GuessResult(Module& module, InstIndex index) {
  Inst& inst = module.insts[index];
  if (Describe(inst.op).name != nullptr) return;
  const uint32_t* words = module.OperandsOf(inst);
  const auto is_id = [&](uint32_t i) {
    return i < inst.size && words[i] != 0 && words[i] < module.defs.size();
  };
  const auto is_free = [&](uint32_t i) { return is_id(i) && module.defs[words[i]].index == 0; };
  const auto is_type = [&](Id id) {
    const Inst& declaration = module.InstOf(id);
    return declaration.family == Family::kType ||
           (declaration.Is(Inst::kUnknown) && declaration.type == 0 && declaration.block == 0);
  };
  uint32_t taken = 0;
  if (is_free(0) && inst.block == 0) {
    taken = 1;
  } else if (is_id(0) && is_free(1) && is_type(words[0])) {
    inst.type = words[0];
    taken = 2;
  } else {
    return;
  }
  inst.result = words[taken - 1];
  inst.at += taken;
  inst.size -= taken;
  module.defs[inst.result].index = index;
  if (inst.block != 0) module.defs[inst.result].flags |= Def::kLocal;
}

void PinMaybeIds(Module& module, const Inst& inst) {
  for (uint32_t at = inst.at + inst.ids; at < inst.at + inst.size; ++at) {
    if (module.word_kinds[at] != WordKind::kMaybeId) continue;
    const uint32_t word = module.words[at];
    if (word < module.defs.size() && module.defs[word].index != 0) {
      module.defs[word].flags |= Def::kPinned;
    } else {
      module.word_kinds[at] = WordKind::kLiteral;
    }
  }
}

}  // namespace foldry::spirv
