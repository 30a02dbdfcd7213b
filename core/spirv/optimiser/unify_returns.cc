// Structured control flow has no jump out of several constructs, so an early return takes one of
// three forms. Where only `if`s are around it, the rest of the function moves into the other arm:
//
//   if (c) return a;            if (c) { r = a; }
//   f(); return b;        =>    else { f(); r = b; }
//                               return r;
//
// Otherwise the body goes into a switch with one case, and a return becomes a break. From inside a
// loop or another switch it breaks out of one construct at a time, with a flag:
//
//   while (c) {                 switch (0) { default:
//     if (d) return a;    =>      while (c) { if (d) { r = a; done = true; break; } }
//   }                             if (done) break;
//   return b;                     r = b; }
//                               return r;
//
// In each form the invocations that have returned run nothing more until the function's end, and
// the others meet where they did before.

#include "core/spirv/optimiser/unify_returns.h"

#include <algorithm>
#include <vector>

#include "core/base/hash_map.h"
#include "core/spirv/optimiser/flow.h"

namespace foldry::spirv::opt {
namespace {

// Each early return that moves the rest into an arm nests it one level deeper.
constexpr int kMostNestedArms = 12;

// A phi has room for fewer than 32,768 inputs.
constexpr size_t kMostEdges = 8192;

// Every phi that the breaks need has an input for each return. All of them together may have this
// many inputs for each of the function's instructions.
constexpr size_t kMostInputsPerInstruction = 16;

bool HasRoom(const Block* block) {
  return block->predecessors.size() <= kMostEdges &&
         block->depth + kMostNestedArms + 1 < kNestingLimit;
}

bool Returns(const Block& block) {
  return block.last->op == Op::OpReturn || block.last->op == Op::OpReturnValue;
}

// Whether a value can wait in a variable while a new path bypasses its definition.
bool MayBeSpilled(const Instruction& inst) {
  const Shape shape = inst.shape->shape;
  return inst.shape->promotable && shape != Shape::kStruct && shape != Shape::kArray &&
         !inst.Has(Instruction::kNonUniform | Instruction::kHiddenUse);
}

class ReturnUnifier {
 public:
  ReturnUnifier(Draft& draft, Function& function) : draft_(draft), function_(function) {}

  Block* Run() {
    for (Block* block : function_.layout) {
      if (Returns(*block)) returns_.push_back(block);
    }
    if (returns_.size() == 1 && returns_[0]->parent == nullptr) return returns_[0];
    if (draft_[function_.header->type].op != Op::OpTypeVoid) type_ = function_.header->type;
    if (type_ != 0 && !MayBeMerged(draft_.TypeOf(type_))) return nullptr;
    if (returns_.size() > kMostEdges || !std::ranges::all_of(function_.layout, HasRoom))
      return nullptr;
    FindConstructsToLeave();

    Block* exit = nullptr;
    if (!returns_.empty() && FitsInArms(function_.entry, 0)) {
      const Departure last = MoveIntoArms(function_.entry);
      exit = &draft_.MakeBlock();
      SetBranch(draft_, *last.block, *exit);
      EndWithReturn(*exit, last.value);
    } else if (MayAddBreaks()) {
      exit = BreakOut();
    } else {
      return nullptr;
    }
    AnalyseFlow(draft_, function_);
    EmptyUnreachableBlocks(draft_, function_);
    if (needs_flags_) SpillBypassedValues();
    return exit;
  }

 private:
  // A block from which the invocations that have returned go on, and their result.
  struct Departure {
    Block* block = nullptr;
    Id value = 0;
  };
  // What is known of a header.
  struct Construct {
    bool holds_return = false;
    Block* breakable = nullptr;  // where a break from directly inside it leads: a loop or a switch
    std::vector<Departure> departures;
  };

  Construct& ConstructOf(const Block& header) { return constructs_[header.rank]; }
  Block* BreakableAround(const Block& block) {
    return block.parent != nullptr ? ConstructOf(*block.parent).breakable : nullptr;
  }
  Id ValueOf(const Block& block) const { return type_ != 0 ? block.last->words[0] : 0; }

  void FindConstructsToLeave() {
    constructs_.resize(function_.layout.size());
    for (Block* block : function_.layout) {
      // A break may leave a loop from inside a switch, and that saves a flag.
      Block* const own = block->is_switch() ? block : BreakableAround(*block);
      ConstructOf(*block).breakable = block->loop != nullptr ? block->loop : own;
    }
    for (const Block* block : returns_) {
      needs_flags_ |= BreakableAround(*block) != nullptr;
      for (const Block* header = block->parent; header != nullptr; header = header->parent) {
        if (std::exchange(ConstructOf(*header).holds_return, true)) break;
      }
    }
  }

  void EndWithReturn(Block& block, Id value) {
    Draft::Append(block, type_ != 0 ? draft_.Make(Op::OpReturnValue, 0, {value})
                                    : draft_.Make(Op::OpReturn, 0, {}));
  }

  // Passes over the code that cannot return, up to a block that returns, ends the invocation,
  // chooses between arms or heads a construct with a return.
  Block* SkipPlainCode(Block* block) {
    while (block->reachable) {
      if (block->merge != nullptr && !ConstructOf(*block).holds_return) {
        block = block->merge;
      } else if (block->merge == nullptr && block->last->op == Op::OpBranch &&
                 draft_.BlockOf(block->last->words[0])->forward_edges() == 1) {
        block = draft_.BlockOf(block->last->words[0]);
      } else {
        break;
      }
    }
    return block;
  }

  // NOLINTBEGIN(misc-no-recursion): kMostNestedArms bounds the depth.

  // Whether every path from `start` returns, and only one arm of each `if` with a return goes on.
  bool FitsInArms(Block* start, int depth) {
    const Block& block = *SkipPlainCode(start);
    if (Returns(block)) return true;
    if (needs_flags_ || depth == kMostNestedArms || !block.reachable || block.merge == nullptr) {
      return false;
    }
    const std::span<Block*> entries = block.merge->predecessors;
    if (entries.size() > 1 || (entries.size() == 1 && !entries[0]->reachable)) return false;
    if (entries.size() == 1 && entries[0] != &block &&
        (entries[0]->parent != &block || entries[0]->last->op != Op::OpBranch)) {
      return false;
    }
    Block* const yes = draft_.BlockOf(block.last->words[1]);
    Block* const no = draft_.BlockOf(block.last->words[2]);
    return yes != no && yes->forward_edges() == 1 && no->forward_edges() == 1 &&
           FitsInArms(yes, depth + 1) && FitsInArms(no, depth + 1);
  }

  Departure MoveIntoArms(Block* start) {
    Block& block = *SkipPlainCode(start);
    if (Returns(block)) return {&block, ValueOf(block)};
    const Departure arms[] = {MoveIntoArms(draft_.BlockOf(block.last->words[1])),
                              MoveIntoArms(draft_.BlockOf(block.last->words[2]))};
    block.merge = &draft_.MakeBlock();
    return {block.merge, Join(*block.merge, arms, {})};
  }

  // NOLINTEND(misc-no-recursion)

  // Sends the departures to `target`, and returns their result there. `others` arrive without one.
  Id Join(Block& target, std::span<const Departure> departures, std::span<Block* const> others) {
    std::vector<PhiInput> inputs;
    for (const auto& [block, value] : departures) {
      inputs.push_back({value, block->label});
      if (block->last != nullptr && block->last->op == Op::OpBranchConditional) {
        block->last->words[1] = target.label;
      } else {
        SetBranch(draft_, *block, target);
      }
    }
    if (type_ == 0) return 0;
    for (const Block* other : others) inputs.push_back({draft_.Undef(type_), other->label});
    return MergeValues(draft_, target, type_, inputs);
  }

  // A break to a construct's merge block bypasses what the construct defines. Such a value must be
  // one that can be spilled, and the merge block's phis need an undefined input.
  bool MayAddBreaks() {
    if (!needs_flags_) return true;
    bool may = true;
    size_t instructions = 0;
    size_t phis = 0;
    HashSet<Id> bypassed;
    for (const Block* block : function_.layout) {
      may &= !block->in_continue || !Returns(*block);
      for (const Instruction& inst : *block) {
        ++instructions;
        if (inst.op == Op::OpPhi) {
          ++phis;
          may &= MayBeMerged(*inst.shape);
        }
        ForEachUse(draft_, inst, [&](Id id, const Block& user) {
          const Instruction& definition = draft_[id];
          if (definition.block == nullptr || definition.block == &user) return;
          const Block* const around = InnermostToLeave(*definition.block);
          if (around == nullptr || around->Holds(user)) return;
          bypassed.insert(id);
          may &= MayBeSpilled(definition);
        });
      }
    }
    return may &&
           (phis + bypassed.size()) * returns_.size() <= kMostInputsPerInstruction * instructions;
  }

  const Block* InnermostToLeave(const Block& block) {
    const Block* header = block.is_loop() ? &block : BreakableAround(block);
    while (header != nullptr && !ConstructOf(*header).holds_return)
      header = BreakableAround(*header);
    return header;
  }

  Block* BreakOut() {
    std::vector<Departure> outermost;
    const auto depart = [&](const Block& inside, Departure departure) {
      const Block* const around = BreakableAround(inside);
      (around != nullptr ? ConstructOf(*around).departures : outermost).push_back(departure);
    };
    for (Block* block : returns_) depart(*block, {block, ValueOf(*block)});
    // Inner constructs first.
    for (size_t rank = function_.layout.size(); rank-- > 0;) {
      Block& header = *function_.layout[rank];
      if (!constructs_[rank].departures.empty()) depart(header, AddGuard(header));
    }
    Block& exit = draft_.MakeBlock();
    EndWithReturn(exit, Join(exit, outermost, {}));
    WrapBody(exit);
    return &exit;
  }

  // Gives a construct a new merge block, which tests the flag. Its branch for a set flag is left
  // for Join to fill in.
  Departure AddGuard(Block& header) {
    const std::vector<Departure>& departures = ConstructOf(header).departures;
    Block& rest = *header.merge;
    Block& guard = draft_.MakeBlock();
    header.merge = &guard;
    std::vector<Block*> ordinary;
    for (Block* from : rest.predecessors) {
      if (from->rank >= rest.rank) continue;
      ordinary.push_back(from);
      draft_.ForEachTarget(*from, [&](uint32_t& label) {
        if (label == rest.label) label = guard.label;
      });
    }
    rest.ForEachPhi([&](Instruction& phi) { MoveInputs(phi, guard, departures); });

    const Id boolean = draft_.BoolType();
    std::vector<PhiInput> flags;
    flags.reserve(ordinary.size() + departures.size());
    for (const Block* from : ordinary) flags.push_back({draft_.Constant(boolean, 0), from->label});
    for (const Departure& departure : departures) {
      flags.push_back({draft_.Constant(boolean, 1), departure.block->label});
    }
    const Id has_returned = MergeValues(draft_, guard, boolean, flags);
    const Id value = Join(guard, departures, ordinary);
    Draft::Append(guard, draft_.Make(Op::OpBranchConditional, 0, {has_returned, 0, rest.label}));
    return {&guard, value};
  }

  // The inputs that a phi had from inside the construct now come through the guard.
  void MoveInputs(Instruction& phi, Block& guard, std::span<const Departure> departures) {
    const auto is_inside = [&](const Block& from) { return from.rank < phi.block->rank; };
    std::vector<PhiInput> inputs;
    for (uint32_t i = 0; i < phi.size; i += 2) {
      if (is_inside(*draft_.BlockOf(phi.words[i + 1])))
        inputs.push_back({phi.words[i], phi.words[i + 1]});
    }
    for (const Departure& departure : departures) {
      inputs.push_back({draft_.Undef(phi.type), departure.block->label});
    }
    ReplaceInputs(draft_, phi, {MergeValues(draft_, guard, phi.type, inputs), guard.label},
                  is_inside);
  }

  // The entry block's instructions move to a new one, since variables must stay in front.
  void WrapBody(Block& exit) {
    Block& body = *function_.entry;
    Block& entry = draft_.MakeBlock();
    for (Instruction& inst : body) {
      if (&inst == body.last) break;
      Draft::Remove(inst);
      Draft::Append(entry, inst);
    }
    for (Instruction* parameter : function_.parameters) parameter->block = &entry;
    SetBreakable(draft_, entry, body, exit);
    function_.entry = &entry;
  }

  // Passes each value that no longer dominates a use through a variable, which the folder promotes.
  void SpillBypassedValues() {
    HashMap<Id, Id> variables;
    for (Block* block : function_.layout) {
      for (Instruction& inst : *block) {
        ForEachUse(draft_, inst, [&](uint32_t& word, const Block& user) {
          Instruction& definition = draft_[word];
          if (definition.block == nullptr || !user.reachable || definition.block->Dominates(user))
            return;
          Id& variable = variables[word];
          if (variable == 0) variable = Spill(definition);
          Instruction& load = draft_.Make(Op::OpLoad, definition.type, {variable});
          Draft::InsertBefore(inst.op == Op::OpPhi ? *user.last : inst, load);
          word = load.result;
        });
      }
    }
  }

  Id Spill(const Instruction& definition) {
    constexpr auto kStorage = spv::StorageClass::Function;
    Instruction& variable =
        draft_.Make(Op::OpVariable, draft_.PointerType(kStorage, definition.type),
                    {static_cast<uint32_t>(kStorage)});
    Draft::Prepend(*function_.entry, variable);
    Draft::InsertBefore(*definition.block->last,
                        draft_.Make(Op::OpStore, 0, {variable.result, definition.result}));
    return variable.result;
  }

  Draft& draft_;
  Function& function_;
  Id type_ = 0;  // of the result, or 0 for none
  std::vector<Block*> returns_;
  std::vector<Construct> constructs_;  // by rank
  bool needs_flags_ = false;
};

}  // namespace

Block* UnifyReturns(Draft& draft, Function& function) {
  return ReturnUnifier(draft, function).Run();
}

}  // namespace foldry::spirv::opt
