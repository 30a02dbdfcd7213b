// Replaces each call by a copy of its callee. The folder then sees the arguments, and promotes the
// variables that were passed by pointer.
//
//   %a: ...                          %a: ...; OpBranch %f'
//       %r = OpFunctionCall %f %x    %f': the callee's blocks, with %x for the parameter
//       ...                    =>         ...; OpBranch %b
//                                    %b: ..., with the returned value for %r
//
// Callers are expanded before their callees, and calls inside a copy are expanded in turn. So each
// instruction of the result is copied once, however deep the calls go.

#include <algorithm>
#include <optional>
#include <vector>

#include "core/base/hash_map.h"
#include "core/spirv/optimiser/cloner.h"
#include "core/spirv/optimiser/flow.h"
#include "core/spirv/optimiser/inline_debug.h"
#include "core/spirv/optimiser/passes.h"
#include "core/spirv/optimiser/unify_returns.h"

namespace foldry::spirv::opt {
namespace {

// Unrolling may nest code further.
constexpr uint32_t kMostDepth = kNestingLimit - 128;

// NonUniform must stay on what may lead to a descriptor, so such an argument is copied.
bool NeedsOwnId(const Instruction& parameter) {
  using enum spv::StorageClass;
  const Type& type = *parameter.shape;
  const bool is_plain_memory =
      type.shape == Shape::kPointer &&
      (type.storage == Function || type.storage == Private || type.storage == Workgroup);
  return parameter.Has(Instruction::kNonUniform) && !is_plain_memory;
}

class Inliner {
 public:
  explicit Inliner(Draft& draft)
      : draft_(draft), cloner_(draft), budget_(draft.input), callees_(draft.functions.size()) {}

  bool Run() {
    for (Function& function : draft_.functions) Survey(function);
    for (Function* function : CallersFirst()) {
      Callee& callee = CalleeOf(*function);
      if (!function->is_exposed && !callee.is_still_called) {
        function->is_dropped = true;
      } else if (!callee.calls.empty()) {
        Expand(*function);
      }
    }
    return changed_;
  }

 private:
  struct Callee {
    std::vector<Function*> calls;
    uint32_t callers_left = 0;
    bool may_be_copied = false;
    bool is_still_called = false;
    // Set at the first call.
    std::optional<Block*> exit;
    std::vector<const Block*> calling_blocks;
    uint32_t size = 0;
    uint32_t depth = 0;
    bool may_abort = false;  // some block ends without a branch or the return
  };

  // A block that is still to be searched for calls, and what is around it.
  struct Site {
    Block* block;
    uint32_t depth;
    bool in_continue;
  };

  Callee& CalleeOf(const Function& function) {
    return callees_[&function - draft_.functions.data()];
  }

  void Survey(Function& function) {
    Callee& callee = CalleeOf(function);
    const spv::FunctionControlMask control{function.header->words[0]};
    callee.may_be_copied = function.entry != nullptr && !function.header->Is(Inst::kUnknown) &&
                           (static_cast<uint32_t>(control) &
                            static_cast<uint32_t>(spv::FunctionControlMask::DontInline)) == 0;
    for (const Block* block : function.layout) {
      for (const Instruction& inst : *block) {
        callee.may_be_copied &= MayBeCloned(inst);
        has_debug_information_ |= inst.is_debug();
        has_sampled_images_ |= inst.op == Op::OpSampledImage;
        if (inst.op != Op::OpFunctionCall) continue;
        callee.calls.push_back(draft_.FunctionOf(inst.words[0]));
        ++CalleeOf(*callee.calls.back()).callers_left;
      }
    }
    for (const Instruction* parameter : function.parameters) {
      // Accesses through it would lose the decoration.
      callee.may_be_copied &= !parameter->Has(Instruction::kOrdersMemory);
      // A call that stays must be given the pointer itself, and not a copy.
      callee.may_be_copied &= callee.calls.empty() || !NeedsOwnId(*parameter) ||
                              parameter->shape->shape != Shape::kPointer;
    }
  }

  // Recursive functions, and all that they call, are left out. They stay as they are.
  std::vector<Function*> CallersFirst() {
    std::vector<Function*> order;
    for (Function& function : draft_.functions) {
      if (CalleeOf(function).callers_left == 0) order.push_back(&function);
    }
    for (size_t i = 0; i < order.size(); ++i) {
      for (Function* called : CalleeOf(*order[i]).calls) {
        if (--CalleeOf(*called).callers_left == 0) order.push_back(called);
      }
    }
    for (Callee& callee : callees_) callee.may_be_copied &= callee.callers_left == 0;
    return order;
  }

  void Prepare(Function& function, Callee& callee) {
    callee.exit = UnifyReturns(draft_, function);
    for (const Block* block : function.layout) {
      callee.depth = std::max(callee.depth, block->depth);
      callee.may_abort |= block != *callee.exit &&
                          (block->last->op < Op::OpBranch || block->last->op > Op::OpSwitch);
      bool calls = false;
      for (const Instruction& inst : *block) {
        ++callee.size;
        calls |= inst.op == Op::OpFunctionCall;
      }
      callee.size += 2;
      if (calls) callee.calling_blocks.push_back(block);
    }
  }

  // A loop's merge instruction stays in its header, so the header's terminator must be one that is
  // legal without it.
  bool MayBeSplit(const Block& block) const {
    if (!block.is_loop() || block.last->op == Op::OpBranch) return true;
    const auto is_exit = [&](Id label) {
      return label == block.merge->label || label == block.continue_target->label;
    };
    return is_exit(block.last->words[1]) || is_exit(block.last->words[2]);
  }

  bool Decide(const Instruction& call, const Site& site) {
    Function& function = *draft_.FunctionOf(call.words[0]);
    Callee& callee = CalleeOf(function);
    if (callee.may_be_copied && !callee.exit) Prepare(function, callee);
    // Every path through a continue construct must reach the back edge.
    const bool inlines = callee.may_be_copied && *callee.exit != nullptr &&
                         !call.Is(Inst::kUnknown) && !(site.in_continue && callee.may_abort) &&
                         !(call.Has(Instruction::kHiddenUse) && IsVoid(call)) &&
                         site.depth + callee.depth < kMostDepth &&
                         budget_.Spend(draft_, callee.size + call.size);
    callee.is_still_called |= !inlines;
    return inlines;
  }

  bool IsVoid(const Instruction& call) const { return draft_[call.type].op == Op::OpTypeVoid; }

  void Expand(Function& function) {
    host_ = &function;
    last_pieces_.clear();
    for (Block* block : function.layout)
      sites_.push_back({block, block->depth, block->in_continue});
    while (!sites_.empty()) {
      const Site site = sites_.back();
      sites_.pop_back();
      ExpandBlock(site);
    }
    if (last_pieces_.empty()) return;
    changed_ = true;
    AnalyseFlow(draft_, function);
    draft_.ApplyReplacements(function);
    for (const Block* block : function.layout) {
      block->ForEachPhi([this](Instruction& phi) { RenameParents(phi); });
    }
    EmptyUnreachableBlocks(draft_, function);
    if (has_sampled_images_) RepeatSampledImages(function);
  }

  // Cuts the block into pieces at its calls, with a copy of a callee between each two.
  void ExpandBlock(Site site) {
    Block& block = *site.block;
    Block* piece = &block;
    DebugPosition position(draft_);
    const bool may_be_split = MayBeSplit(block);
    if (block.is_loop()) ++site.depth;
    for (Instruction& inst : block) {
      if (inst.op == Op::OpFunctionCall && !may_be_split) {
        CalleeOf(*draft_.FunctionOf(inst.words[0])).is_still_called = true;
      } else if (inst.op == Op::OpFunctionCall && Decide(inst, site)) {
        // The rest of the block is still linked behind the call, and is moved as the loop goes on.
        if (piece == &block) {
          block.last = inst.previous;
          (block.last != nullptr ? block.last->next : block.first) = nullptr;
        }
        piece = &InlineCall(*piece, inst, site, position);
        continue;
      }
      if (inst.is_debug()) position.Pass(inst);
      if (piece != &block) Draft::Append(*piece, inst);
    }
    if (piece == &block) return;
    last_pieces_[block.label] = piece->label;
    if (block.continue_target == &block)
      block.continue_target = draft_.BlockOf(block.last->words[0]);
    if (block.is_loop()) return;
    piece->merge = block.merge;
    piece->control = block.control;
    block.DropMerge();
  }

  // Returns the block in which the caller goes on.
  Block& InlineCall(Block& before, Instruction& call, const Site& site, DebugPosition& position) {
    const Function& function = *draft_.FunctionOf(call.words[0]);
    cloner_.Reset();
    for (size_t i = 0; i < function.parameters.size(); ++i) {
      BindParameter(before, *function.parameters[i], draft_.Resolve(call.words[1 + i]));
    }
    cloner_.Clone(function.layout, draft_.MakeBlock(),
                  [](const Block&, const Block&) { return false; });
    SetBranch(draft_, before, cloner_.CopyOf(*function.entry));
    HoistVariables(cloner_.CopyOf(*function.entry));
    if (has_debug_information_) AdaptDebugInformation(function, position);
    for (const Block* block : CalleeOf(function).calling_blocks) {
      sites_.push_back({&cloner_.CopyOf(*block), site.depth + block->depth,
                        site.in_continue || block->in_continue});
    }

    Block& exit = cloner_.CopyOf(**CalleeOf(function).exit);
    Block& after = draft_.MakeBlock();
    position.Resume(after);
    if (!IsVoid(call)) {
      const bool returns = exit.last->op == Op::OpReturnValue;
      Draft::Append(after, call);
      draft_.Forward(call, returns ? Id{exit.last->words[0]} : draft_.Undef(call.type));
    }
    SetBranch(draft_, exit, after);
    return after;
  }

  void AdaptDebugInformation(const Function& callee, DebugPosition& position) {
    position.StartCall();
    for (const Block* block : callee.layout) {
      for (Instruction& inst : cloner_.CopyOf(*block)) {
        if (inst.is_debug()) position.AdaptCopy(inst);
      }
    }
  }

  void BindParameter(Block& before, const Instruction& parameter, Id argument) {
    if (NeedsOwnId(parameter)) {
      Instruction& copy = draft_.Copy(parameter);
      draft_.Rewrite(copy, Op::OpCopyObject, {argument});
      Draft::Append(before, copy);
      argument = copy.result;
    }
    cloner_.Bind(parameter.result, argument);
  }

  // An initialiser becomes a store, since the call may be in a loop.
  void HoistVariables(Block& entry) {
    for (Instruction& inst : entry) {
      if (inst.op != Op::OpVariable) continue;
      if (inst.size > 1) {
        Draft::InsertBefore(inst, draft_.Make(Op::OpStore, 0, {inst.result, inst.words[1]}));
        draft_.Rewrite(inst, Op::OpVariable, {inst.words[0]});
      }
      Draft::Remove(inst);
      Draft::Prepend(*host_->entry, inst);
    }
  }

  void RenameParents(const Instruction& phi) {
    for (uint32_t i = 1; i < phi.size; i += 2) {
      if (const Id* const piece = last_pieces_.Find(phi.words[i])) phi.words[i] = *piece;
    }
  }

  // An OpSampledImage must be in the block of its uses, which a call may have stood between.
  void RepeatSampledImages(const Function& function) {
    for (const Block* block : function.layout) {
      for (Instruction& inst : *block) {
        if (inst.op == Op::OpPhi) continue;
        draft_.ForEachId(inst, [&](uint32_t& word) {
          const Instruction& image = draft_[word];
          if (image.op != Op::OpSampledImage || image.block == block) return;
          Instruction& copy = draft_.Copy(image);
          Draft::InsertBefore(inst, copy);
          word = copy.result;
        });
      }
    }
  }

  Draft& draft_;
  Cloner cloner_;
  GrowthBudget budget_;
  std::vector<Callee> callees_;  // by function
  bool has_debug_information_ = false;
  bool has_sampled_images_ = false;
  bool changed_ = false;

  Function* host_ = nullptr;  // the function that is being expanded
  std::vector<Site> sites_;
  HashMap<Id, Id> last_pieces_;  // by the label of each block that was cut
};

}  // namespace

bool InlineCalls(Draft& draft) { return Inliner(draft).Run(); }

}  // namespace foldry::spirv::opt
