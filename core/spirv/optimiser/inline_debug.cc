#include "core/spirv/optimiser/inline_debug.h"

#include <vector>

#include "spirv/unified1/NonSemanticShaderDebugInfo100.h"

namespace foldry::spirv::opt {
namespace {

// A longer chain of calls loses its outer part. That bounds the work for each call.
constexpr size_t kLongestChain = 64;

// The operands of a debug instruction follow its set and its number.
constexpr uint32_t kFirst = 2;

bool IsDebug(const Instruction& inst, uint32_t number, uint32_t least_operands = 0) {
  return inst.is_debug() && inst.words[1] == number && inst.size >= kFirst + least_operands;
}

Id OptionalOperand(const Instruction& debug, uint32_t position) {
  return kFirst + position < debug.size ? debug.words[kFirst + position] : 0;
}

}  // namespace

void DebugPosition::Pass(const Instruction& debug) {
  if (IsDebug(debug, NonSemanticShaderDebugInfo100DebugScope, 1)) scope_ = &debug;
  if (IsDebug(debug, NonSemanticShaderDebugInfo100DebugNoScope)) scope_ = nullptr;
  if (IsDebug(debug, NonSemanticShaderDebugInfo100DebugLine, 2)) line_ = &debug;
  if (IsDebug(debug, NonSemanticShaderDebugInfo100DebugNoLine)) line_ = nullptr;
}

const Instruction* DebugPosition::Adapt(Draft& draft, const Instruction& debug,
                                        absl::FunctionRef<Id(Id)> copy_of) {
  if (IsDebug(debug, NonSemanticShaderDebugInfo100DebugFunctionDefinition)) return nullptr;
  if (IsDebug(debug, NonSemanticShaderDebugInfo100DebugDeclare, 2)) {
    // A parameter may have become a value or an access chain, which cannot be declared.
    const Op op = draft[copy_of(OptionalOperand(debug, 1))].op;
    return op == Op::OpVariable || op == Op::OpFunctionParameter ? &debug : nullptr;
  }
  if (!IsDebug(debug, NonSemanticShaderDebugInfo100DebugScope, 1) || scope_ == nullptr)
    return &debug;
  const Id chain = ChainToCall(draft, OptionalOperand(debug, 1));
  if (chain == 0) return &debug;
  Instruction& scope = draft.Copy(debug);
  draft.Rewrite(scope, Op::OpExtInst, {debug.words[0], debug.words[1], debug.words[kFirst], chain});
  scope.flags |= Inst::kDebug;
  return &scope;
}

Id DebugPosition::ChainToCall(Draft& draft, Id inlined_at) {
  if (!chains_.contains(0)) {
    const Id line =
        line_ != nullptr ? OptionalOperand(*line_, 1) : draft.Constant(draft.UintType(), 0);
    chains_[0] =
        DeclareInlinedAt(draft, line, OptionalOperand(*scope_, 0), OptionalOperand(*scope_, 1));
  }
  std::vector<const Instruction*> links;
  for (; !chains_.contains(inlined_at); inlined_at = OptionalOperand(*links.back(), 2)) {
    const Instruction& link = draft[inlined_at];
    if (links.size() == kLongestChain ||
        !IsDebug(link, NonSemanticShaderDebugInfo100DebugInlinedAt, 2)) {
      inlined_at = 0;
      break;
    }
    links.push_back(&link);
  }
  Id chain = chains_[inlined_at];
  for (; !links.empty(); links.pop_back()) {
    const Instruction& link = *links.back();
    chain = DeclareInlinedAt(draft, OptionalOperand(link, 0), OptionalOperand(link, 1), chain);
    chains_[link.result] = chain;
  }
  return chain;
}

// Returns 0 if an operand is one that a declaration cannot use.
Id DebugPosition::DeclareInlinedAt(Draft& draft, Id line, Id scope, Id outer) const {
  std::vector<uint32_t> operands = {scope_->words[0], NonSemanticShaderDebugInfo100DebugInlinedAt,
                                    line, scope};
  if (outer != 0) operands.push_back(outer);
  for (const Id id : {line, scope, outer}) {
    if (draft[id].block != nullptr || draft[id].op == Op::OpFunction) return 0;
  }
  Instruction& inst = draft.Make(Op::OpExtInst, scope_->type, operands);
  inst.flags |= Inst::kDebug;
  draft.added_globals.push_back(&inst);
  return inst.result;
}

}  // namespace foldry::spirv::opt
