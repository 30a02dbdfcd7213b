#include "core/spirv/optimiser/inline_plan.h"

#include <algorithm>

#include "core/spirv/optimiser/unify_returns.h"

namespace foldry::spirv::opt {
namespace {

// Unrolling may nest code further.
constexpr uint32_t kMostDepth = kNestingLimit - 128;

// A loop's merge instruction stays in its header, so the header's terminator must be one that is
// legal without it.
bool MayBeSplit(const Block& block) {
  if (!block.is_loop() || block.last->op == Op::OpBranch) return true;
  const auto is_exit = [&](Id label) {
    return label == block.merge->label || label == block.continue_target->label;
  };
  return is_exit(block.last->words[1]) || is_exit(block.last->words[2]);
}

// A copy might come before that function, and an OpExtInst may not refer forward. Debug
// information is adapted instead.
bool NamesFunction(const Draft& draft, const Instruction& inst) {
  if (inst.op != Op::OpExtInst || inst.Is(Inst::kGlsl | Inst::kDebug)) return false;
  bool found = false;
  draft.ForEachId(inst, [&](Id id) { found |= draft[id].op == Op::OpFunction; });
  return found;
}

}  // namespace

bool NeedsOwnId(const Instruction& parameter) {
  using enum spv::StorageClass;
  const Type& type = *parameter.shape;
  const bool is_plain_memory =
      type.shape == Shape::kPointer &&
      (type.storage == Function || type.storage == Private || type.storage == Workgroup);
  return parameter.Has(Instruction::kNonUniform) && !is_plain_memory;
}

InlinePlan::InlinePlan(Draft& draft)
    : draft_(draft), budget_(draft.input), callees_(draft.functions.size()) {
  for (const Function& function : draft.functions) Survey(function);
  for (Function& function : draft.functions) Prepare(function);
  Sort();
}

void InlinePlan::Survey(const Function& function) {
  Callee& callee = CalleeOf(function);
  constexpr auto kDontInline = static_cast<uint32_t>(spv::FunctionControlMask::DontInline);
  bool may_be_copied = function.entry != nullptr && !function.header->Is(Inst::kUnknown) &&
                       (function.header->words[0] & kDontInline) == 0;
  size_t size = 2 * function.layout.size();
  for (const Block* block : function.layout) {
    for (const Instruction& inst : *block) {
      ++size;
      may_be_copied &= MayBeCloned(inst) && !NamesFunction(draft_, inst);
      if (inst.op == Op::OpSampledImage) has_sampled_images_ = true;
      if (inst.op != Op::OpFunctionCall) continue;
      callee.calls.push_back(draft_.FunctionOf(inst.words[0]));
      ++CalleeOf(*callee.calls.back()).callers_left;
    }
  }
  for (const Instruction* parameter : function.parameters) {
    // Accesses through it would lose the decoration.
    may_be_copied &= !parameter->Has(Instruction::kOrdersMemory);
    // A call that stays must be given the pointer itself, and not a copy.
    may_be_copied &= callee.calls.empty() || !NeedsOwnId(*parameter) ||
                     parameter->shape->shape != Shape::kPointer;
  }
  callee.size = size;
  callee.may_be_copied = may_be_copied;
}

void InlinePlan::Prepare(Function& function) {
  Callee& callee = CalleeOf(function);
  if (!callee.may_be_copied || callee.callers_left == 0) return;
  const uint32_t ids_before = draft_.id_bound();
  const Block* const exit = UnifyReturns(draft_, function);
  // Each block, phi and load that this has added has an id.
  callee.size += 3 * (draft_.id_bound() - ids_before);
  callee.may_be_copied = exit == function.layout.back();
  for (const Block* block : function.layout) {
    const Op op = block->last->op;
    callee.depth = std::max(callee.depth, block->depth);
    callee.may_abort |= block != exit && (op < Op::OpBranch || op > Op::OpSwitch);
  }
}

void InlinePlan::Sort() {
  for (const Function& function : draft_.functions) {
    if (CalleeOf(function).callers_left == 0) order_.push_back(&function);
  }
  for (size_t i = 0; i < order_.size(); ++i) {
    const Callee& caller = CalleeOf(*order_[i]);
    const int64_t copies = caller.copies + (order_[i]->is_exposed ? 1 : 0);
    expected_size_ = std::min(expected_size_ + copies * caller.size, budget_.instructions);
    for (const Function* called : caller.calls) {
      Callee& callee = CalleeOf(*called);
      callee.copies = std::min(callee.copies + copies, budget_.instructions);
      if (--callee.callers_left == 0) order_.push_back(called);
    }
  }
  for (const Function& function : draft_.functions) {
    Callee& callee = CalleeOf(function);
    if (callee.callers_left == 0) continue;
    order_.push_back(&function);
    callee.is_still_called = true;
    callee.may_be_copied = false;
  }
}

bool InlinePlan::Decide(const Instruction& call, Surroundings around) {
  Callee& callee = CalleeOf(*draft_.FunctionOf(call.words[0]));
  const bool is_void = draft_[call.type].op == Op::OpTypeVoid;
  // Every path through a continue construct must reach the back edge.
  const bool inlines = callee.may_be_copied && !call.Is(Inst::kUnknown) &&
                       MayBeSplit(*call.block) && !(around.in_continue && callee.may_abort) &&
                       !(call.Has(Instruction::kHiddenUse) && is_void) &&
                       around.depth + callee.depth < kMostDepth &&
                       budget_.Spend(draft_, callee.size + call.size);
  callee.is_still_called |= !inlines;
  return inlines;
}

}  // namespace foldry::spirv::opt
