#include "core/spirv/optimiser/verifier.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/spirv/optimiser/flow.h"
#include "spirv/unified1/NonSemanticShaderDebugInfo100.h"

namespace foldry::spirv::opt {
namespace {

constexpr uint32_t kDebugFunctionDefinition = NonSemanticShaderDebugInfo100DebugFunctionDefinition;

class Verifier {
 public:
  explicit Verifier(Draft& draft) : draft_(draft), usable_in_(draft.id_bound()) {}

  std::string Run() && {
    for (const Function& function : draft_.functions) {
      CheckTypesOfHeader(function);
      if (function.entry == nullptr) continue;
      function_ = &function;
      CheckStructure();
      if (fault_.empty()) CheckValues();
      if (!fault_.empty()) break;
      first_position_ += function.layout.size();
    }
    return std::move(fault_);
  }

 private:
  struct Surroundings {
    const Block* header = nullptr;     // whose merge block this is
    const Block* breakable = nullptr;  // the innermost loop or switch, the block's own included
    Id phi = 0;  // the phi that is being checked, while it still lacks an input from here
  };

  void Expect(bool holds, Id id, const char* fault) {
    if (!holds) [[unlikely]] {
      Fail(id, fault);
    }
  }

  [[gnu::noinline]] void Fail(Id id, const char* fault) {
    if (fault_.empty()) fault_ = absl::StrCat("%", uint32_t{id}, " ", fault);
  }

  bool IsLaidOut(const Block* block) const {
    return block != nullptr && block->rank < function_->layout.size() &&
           function_->layout[block->rank] == block;
  }

  void CheckTypesOfHeader(const Function& function) {
    const Instruction& header = *function.header;
    CheckType(header);
    draft_.ForEachId(header, [&](Id type) { Expect(IsType(type), header.result, "has no type"); });
    for (const Instruction* parameter : function.parameters) CheckType(*parameter);
  }

  void CheckStructure() {
    around_.assign(function_->layout.size(), {});
    for (const Block* block : function_->layout) {
      Expect(block->depth < kNestingLimit, block->label, "is nested too deeply");
      if (block->parent != nullptr) {
        around_[block->rank].breakable = around_[block->parent->rank].breakable;
      }
      if (block->is_loop() || block->is_switch()) around_[block->rank].breakable = block;
      if (block->merge != nullptr) CheckHeader(*block);
      Expect(block->merge != nullptr || !block->is_switch(), block->label, "lacks a merge block");
    }
    if (!fault_.empty()) return;
    for (const Block* block : function_->layout) CheckEdges(*block);
  }

  void CheckHeader(const Block& header) {
    const Block& merge = *header.merge;
    Expect(IsLaidOut(&merge) && merge.rank > header.rank && merge.parent == header.parent &&
               std::exchange(around_[merge.rank].header, &header) == nullptr,
           header.label, "has no merge block of its own");
    const Op op = header.last->op;
    Expect(op == Op::OpBranchConditional || op == (header.is_loop() ? Op::OpBranch : Op::OpSwitch),
           header.label, "has a merge instruction that does not fit its terminator");
    if (!header.is_loop()) return;
    const Block& next_trip = *header.continue_target;
    Expect(&next_trip == &header || (IsLaidOut(&next_trip) && next_trip.parent == &header),
           header.label, "has no continue target of its own");
    Expect(std::count_if(header.predecessors.begin(), header.predecessors.end(),
                         [&](const Block* from) { return from->rank >= header.rank; }) == 1,
           header.label, "does not have one back edge");
  }

  // Whether the edge leaves a construct, or a loop's body, in a way that SPIR-V allows.
  bool IsExit(const Block& from, const Block& to) const {
    const Block* const construct = from.merge != nullptr ? &from : from.parent;
    const Block* const breakable = around_[from.rank].breakable;
    const Block* const loop = from.loop;
    if (loop != nullptr && &to == loop) {
      return from.rank >= loop->continue_target->rank && construct == loop;
    }
    if (loop != nullptr && &to == loop->continue_target) return from.rank < to.rank;
    return (loop != nullptr && &to == loop->merge) ||
           (construct != nullptr && &to == construct->merge) ||
           (breakable != nullptr && &to == breakable->merge);
  }

  void CheckEdges(const Block& block) {
    const Block* const construct = block.merge != nullptr ? &block : block.parent;
    const Block* inner = nullptr;
    draft_.ForEachTarget(block, [&](Id label) {
      const Block* const to = draft_.BlockOf(label);
      if (!IsLaidOut(to)) return Expect(false, label, "is not a block of the function");
      Expect(std::binary_search(to->predecessors.begin(), to->predecessors.end(), &block,
                                [](const Block* a, const Block* b) { return a->rank < b->rank; }),
             label, "has a predecessor that the last analysis did not see");
      if (IsExit(block, *to)) return;
      const bool enters_continue = construct != nullptr && construct->is_loop() &&
                                   block.rank < construct->continue_target->rank &&
                                   to->rank > construct->continue_target->rank;
      Expect(to->parent == construct && to->rank > block.rank &&
                 around_[to->rank].header == nullptr && !enters_continue,
             block.label, "has a branch that is not structured");
      // One target may be the next case of a switch.
      const bool may_choose = block.merge != nullptr || (construct && construct->is_switch());
      Expect(may_choose || inner == nullptr || inner == to, block.label, "lacks a merge block");
      inner = to;
    });
  }

  void CheckValues() {
    for (const Instruction* parameter : function_->parameters) Define(*parameter);
    for (const Block* block : function_->layout) {
      bool in_phis = true;
      bool takes_variables = block == function_->entry;
      for (const Instruction& inst : *block) {
        in_phis &= inst.op == Op::OpPhi;
        Expect(inst.block == block && (in_phis || inst.op != Op::OpPhi), inst.result,
               "is out of place");
        takes_variables &= inst.op != Op::OpFunctionCall;
        Expect(takes_variables || inst.op != Op::OpVariable, inst.result,
               "is not at the start of its function");
        if (!in_phis) CheckInstruction(inst);
        if (inst.result == 0) continue;
        Expect(&draft_[inst.result] == &inst, inst.result, "is defined twice");
        Define(inst);
      }
    }
    // A phi's input may be defined later in the layout.
    for (const Block* block : function_->layout) {
      block->ForEachPhi([this](const Instruction& phi) { CheckPhi(phi); });
    }
  }

  void Define(const Instruction& inst) {
    if (inst.op == Op::OpFunctionCall && draft_[inst.type].op == Op::OpTypeVoid) return;
    const uint32_t first = first_position_ + inst.block->tree_position;
    usable_in_[inst.result] = {first, first + inst.block->tree_size};
  }

  void CheckUse(Id id, const Block& user) {
    if (!usable_in_[id].Has(first_position_ + user.tree_position)) CheckOtherUse(id, user);
  }

  [[gnu::noinline]] void CheckOtherUse(Id id, const Block& user) {
    const Instruction& definition = draft_[id];
    if (definition.block == nullptr) {
      const bool is_missing =
          definition.result == 0 || definition.op == Op::OpFunctionParameter ||
          (definition.op == Op::OpFunction && !draft_.FunctionOf(id)->is_exposed);
      usable_in_[id] = {0, kAbsent};
      return Expect(!is_missing, id, "is used but not defined");
    }
    Expect(definition.op != Op::OpFunctionCall || draft_[definition.type].op != Op::OpTypeVoid, id,
           "is used but has no value");
    Expect(!user.reachable && usable_in_[id].limit > first_position_, id,
           "is used where its definition has not run");
  }

  void CheckInstruction(const Instruction& inst) {
    const Block& block = *inst.block;
    if (inst.type != 0) CheckType(inst);
    if (inst.Is(Inst::kMixed) || (inst.flags != 0 && inst.op != Op::OpStore))
      return CheckUnusual(inst);
    for (const Id id : std::span(inst.words, inst.ids)) CheckUse(id, block);
  }

  // Its operands need not all be values.
  void CheckUnusual(const Instruction& inst) {
    const Block& block = *inst.block;
    const bool branches = inst.op >= Op::OpBranch && inst.op <= Op::OpSwitch;
    const bool defines_function =
        inst.is_debug() && inst.size == 4 && inst.words[1] == kDebugFunctionDefinition;
    draft_.ForEachId(inst, [&](const uint32_t& word) {
      if (inst.op == Op::OpFunctionCall ? &word == inst.words
                                        : defines_function && word == function_->header->result) {
        return;
      }
      if (!branches || (inst.op != Op::OpBranch && &word == inst.words)) CheckUse(word, block);
    });
    if (inst.op == Op::OpFunctionCall) {
      CheckCall(inst);
    } else if (inst.op == Op::OpReturn || inst.op == Op::OpReturnValue) {
      const bool is_void = draft_[function_->header->type].op == Op::OpTypeVoid;
      Expect(is_void == (inst.op == Op::OpReturn), block.label, "returns the wrong type");
    }
  }

  bool IsType(Id id) const {
    const Instruction& type = draft_[id];
    return type.result != 0 && type.type == 0 && type.block == nullptr;
  }

  void CheckType(const Instruction& inst) { Expect(IsType(inst.type), inst.result, "has no type"); }

  void CheckCall(const Instruction& call) {
    const Function* callee = draft_.FunctionOf(call.words[0]);
    Expect(callee != nullptr && callee->parameters.size() + 1 == call.size &&
               callee->header->type == call.type,
           call.result, "does not fit the function that it calls");
    for (const Id argument : call.operands().subspan(1)) {
      Expect(draft_[argument].type != 0 && draft_[argument].op != Op::OpFunction, argument,
             "is passed but is no value");
    }
  }

  void CheckPhi(const Instruction& phi) {
    CheckType(phi);
    const Block& block = *phi.block;
    Expect(phi.size != 0 && phi.size == 2 * block.predecessors.size(), phi.result,
           "does not have one input for each predecessor");
    for (const Block* from : block.predecessors) around_[from->rank].phi = phi.result;
    for (uint32_t i = 0; i < phi.size && fault_.empty(); i += 2) {
      const Instruction& label = draft_[phi.words[i + 1]];
      Expect(label.op == Op::OpLabel && IsLaidOut(label.block) &&
                 std::exchange(around_[label.block->rank].phi, 0) == phi.result,
             phi.result, "has an input from a block that is no predecessor");
      if (fault_.empty()) CheckUse(phi.words[i], *label.block);
    }
  }

  Draft& draft_;
  const Function* function_ = nullptr;
  // Blocks are numbered in the preorder of the dominator trees, one function after another.
  uint32_t first_position_ = 0;
  Table<Id, Indices> usable_in_;      // the blocks that may use a value, once it has been seen
  std::vector<Surroundings> around_;  // by rank
  std::string fault_;
};

}  // namespace

std::string FindFault(Draft& draft) { return Verifier(draft).Run(); }

}  // namespace foldry::spirv::opt
