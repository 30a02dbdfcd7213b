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

void DebugPosition::AdaptCopy(Instruction& debug) {
  if (IsDebug(debug, NonSemanticShaderDebugInfo100DebugFunctionDefinition)) {
    Draft::Remove(debug);
  } else if (IsDebug(debug, NonSemanticShaderDebugInfo100DebugDeclare, 2)) {
    // A parameter may have become a value or an access chain, which cannot be declared.
    const Op op = draft_[OptionalOperand(debug, 1)].op;
    if (op != Op::OpVariable && op != Op::OpFunctionParameter) Draft::Remove(debug);
  } else if (IsDebug(debug, NonSemanticShaderDebugInfo100DebugScope, 1) && scope_ != nullptr) {
    const Id chain = ChainToCall(OptionalOperand(debug, 1));
    if (chain == 0) return;
    draft_.Rewrite(debug, Op::OpExtInst,
                   {debug.words[0], debug.words[1], debug.words[kFirst], chain});
    debug.flags |= Inst::kDebug;
  }
}

void DebugPosition::Resume(Block& block) const {
  if (scope_ != nullptr) Draft::Append(block, draft_.Copy(*scope_));
  if (line_ != nullptr) Draft::Append(block, draft_.Copy(*line_));
}

Id DebugPosition::ChainToCall(Id inlined_at) {
  if (!chains_.contains(0)) {
    const Id line =
        line_ != nullptr ? OptionalOperand(*line_, 1) : draft_.Constant(draft_.UintType(), 0);
    chains_[0] = DeclareInlinedAt(line, OptionalOperand(*scope_, 0), OptionalOperand(*scope_, 1));
  }
  std::vector<const Instruction*> links;
  for (; !chains_.contains(inlined_at); inlined_at = OptionalOperand(*links.back(), 2)) {
    const Instruction& link = draft_[inlined_at];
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
    chain = DeclareInlinedAt(OptionalOperand(link, 0), OptionalOperand(link, 1), chain);
    chains_[link.result] = chain;
  }
  return chain;
}

// Returns 0 if an operand is one that a declaration cannot use.
Id DebugPosition::DeclareInlinedAt(Id line, Id scope, Id outer) {
  std::vector<uint32_t> operands = {scope_->words[0], NonSemanticShaderDebugInfo100DebugInlinedAt,
                                    line, scope};
  if (outer != 0) operands.push_back(outer);
  for (const Id id : {line, scope, outer}) {
    if (draft_[id].block != nullptr || draft_[id].op == Op::OpFunction) return 0;
  }
  Instruction& inst = draft_.Make(Op::OpExtInst, scope_->type, operands);
  inst.flags |= Inst::kDebug;
  draft_.added_globals.push_back(&inst);
  return inst.result;
}

}  // namespace foldry::spirv::opt
