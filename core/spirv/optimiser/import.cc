// Opens a draft of a module.

#include <algorithm>
#include <cstring>
#include <new>

#include "core/spirv/optimiser/draft.h"
#include "core/spirv/optimiser/flow.h"

namespace foldry::spirv::opt {
namespace {

using spv::Decoration;

// The loop controls of core SPIR-V, whose parameters are all literals.
constexpr uint32_t kCoreLoopControls = 0x1FF;

uint8_t TraitsOf(Decoration decoration) {
  // clang-format off
  switch (decoration) {
    case Decoration::RelaxedPrecision: return Instruction::kRelaxed;
    case Decoration::NoContraction: return Instruction::kNoContraction;
    case Decoration::NonUniform: return Instruction::kNonUniform;
    case Decoration::Volatile: case Decoration::Coherent:
      return Instruction::kOtherDecoration | Instruction::kOrdersMemory;
    default: return Instruction::kOtherDecoration;
  }
  // clang-format on
}

size_t ArenaSize(const Module& module) {
  const size_t copied = sizeof(uint32_t) * module.words.size() +
                        sizeof(Instruction) * (module.insts.size() + module.blocks.size()) +
                        sizeof(Block) * module.blocks.size();
  return copied + copied / 2 + 1024;
}

}  // namespace

class Importer {
 public:
  explicit Importer(Draft& draft)
      : draft_(draft),
        module_(draft.input),
        words_(draft.Allocate<uint32_t>(module_.words.size() + kOperandPadding)),
        next_(draft.Allocate<Instruction>(module_.insts.size() + module_.blocks.size())),
        blocks_(draft.Allocate<Block>(module_.blocks.size())) {}

  void Run() {
    std::copy(module_.words.begin(), module_.words.end(), words_);
    // All at once, which is quicker than each constructor's own clearing.
    std::memset(static_cast<void*>(blocks_), 0, sizeof(Block) * module_.blocks.size());
    Instruction* const nop = new (next_++) Instruction{.words = words_, .shape = &module_.types[0]};
    draft_.definitions_.reserve(module_.defs.size() + module_.defs.size() / 2);
    draft_.definitions_.resize(module_.defs.size(), nop);
    for (const InstIndex index : module_.globals) CopyGlobal(module_.insts[index]);
    for (const InstIndex index : module_.trailer) CopyGlobal(module_.insts[index]);
    draft_.functions.resize(module_.functions.size() - 1);
    for (FunctionIndex index = 1; index < module_.functions.size(); ++index) {
      CopyFunction(module_.functions[index], draft_.functions[index - 1]);
    }
    draft_.code_annotations.reserve(module_.annotating.size(), draft_.arena_);
    for (const InstIndex index : module_.annotating) {
      if (module_.insts[index].family == Family::kAnnotation) ReadAnnotation(index);
    }
    for (const InstIndex index : module_.statements) ReadReferences(index);
    for (const InstIndex index : module_.special) ReadReferences(index);
    for (const InstIndex index : module_.trailer) ReadReferences(index);
    for (const InstIndex index : unusual_) ReadReferences(index);
    if (!module_.structured) Refuse("its control flow is not structured");
    if (module_.undefined != 0) Refuse("it uses an id that it does not define");
    for (Function& function : draft_.functions) {
      if (function.entry == nullptr || !draft_.obstacle_.empty()) continue;
      AnalyseFlow(draft_, function);
      EmptyUnreachableBlocks(draft_, function);
    }
  }

 private:
  void Refuse(const char* reason) {
    if (draft_.obstacle_.empty()) draft_.obstacle_ = reason;
  }

  // It is linked to its neighbours in memory, as most are.
  [[gnu::always_inline]] Instruction& Copy(const Inst& inst, Block* block) {
    Instruction* const copy = next_++;
    const Id result = inst.result;
    const uint32_t uses = std::min(module_.uses[result], Instruction::kMostUses);
    const Type& shape = module_.TypeOf(result);
    if (result != 0) draft_.definitions_.data()[result] = copy;
    new (copy) Instruction{.op = inst.op,
                           .size = inst.size,
                           .ids = inst.ids,
                           .type = inst.type,
                           .result = result,
                           .line = inst.line,
                           .flags = inst.flags,
                           .access = inst.access,
                           .uses = static_cast<uint8_t>(uses),
                           .words = words_ + inst.at,
                           .shape = &shape,
                           .block = block,
                           .previous = copy - 1,
                           .next = copy + 1};
    if (inst.Is(Inst::kMixed)) CopyKinds(inst, *copy);
    return *copy;
  }

  void CopyKinds(const Inst& inst, Instruction& copy) {
    copy.flags |= Inst::kMixed;
    copy.words = draft_.AllocateWords(copy);
    std::copy_n(module_.OperandsOf(inst), inst.size, copy.words);
    std::copy_n(module_.word_kinds.data() + inst.at, inst.size, copy.kinds());
  }

  void CopyGlobal(const Inst& inst) {
    if (inst.result == 0) return;
    Instruction& copy = Copy(inst, nullptr);
    if (IsScalarConstant(copy)) copy.traits = Instruction::kScalarConstant;
  }

  bool IsScalarConstant(const Instruction& inst) const {
    return (inst.op == Op::OpConstant || inst.op == Op::OpConstantTrue ||
            inst.op == Op::OpConstantFalse || inst.op == Op::OpConstantNull) &&
           inst.shape->shape == Shape::kScalar && !inst.Is(Inst::kUnknown) &&
           !module_.defs[inst.result].Is(Def::kOpaque);
  }

  void CopyFunction(const spirv::Function& from, Function& function) {
    function.header = &Copy(module_.insts[from.header], nullptr);
    function.is_exposed = module_.defs[function.header->result].Is(Def::kLinked);
    function.rough_size = from.limit - from.header;
    if (from.blocks.size() != 0) function.entry = &blocks_[from.blocks.first];
    for (const InstIndex index : from.parameters())
      function.parameters.push_back(&Copy(module_.insts[index], function.entry));
    function.layout.reserve(from.blocks.size());
    for (const BlockIndex index : from.blocks) CopyBlock(from, index);
  }

  void CopyBlock(const spirv::Function& function, BlockIndex index) {
    const spirv::Block& from = module_.blocks[index];
    Block& block = blocks_[index];
    block.label = from.label;
    draft_.definitions_[from.label] = new (next_++) Instruction{
        .op = Op::OpLabel, .result = from.label, .shape = &module_.types[0], .block = &block};
    block.first = next_;
    bool has_late_phi = false;
    const Inst* const insts = module_.insts.data();
    for (const InstIndex place : from.insts) {
      const Instruction& inst = Copy(insts[place], &block);
      // This clears most. An OpExtInst or an unknown instruction always has a flag.
      if (inst.flags == 0 && inst.op < Op::OpPhi) continue;
      if (MayReferToAnything(inst)) unusual_.push_back(place);
      if (inst.op != Op::OpPhi) continue;
      has_late_phi |= &inst != block.first && inst.previous->op != Op::OpPhi;
      if (inst.size % 2 != 0) Refuse("an OpPhi lacks a parent");
    }
    block.last = next_ - 1;
    block.first->previous = block.last->next = nullptr;
    if (has_late_phi) GatherPhis(block);
    if (block.last->Is(Inst::kUnknown)) Refuse("a block ends in an unknown instruction");
    if (block.last->op == Op::OpSwitch)
      MarkCaseLabels(module_.insts[from.terminator()], *block.last);
    draft_.ForEachTarget(block, [&](Id label) { Target(function, label); });
    if (from.merge_at != 0) ReadMerge(function, from.merge_at, block);
  }

  // Debug information may stand among the phis.
  void GatherPhis(Block& block) {
    Instruction* after_phis = block.first;
    while (after_phis->op == Op::OpPhi) after_phis = after_phis->next;
    if (!after_phis->Is(Inst::kDebug)) return Refuse("an OpPhi is out of place");
    for (Instruction& inst : std::span(after_phis, block.last)) {
      if (inst.op != Op::OpPhi) continue;
      Draft::Remove(inst);
      Draft::InsertBefore(*after_phis, inst);
    }
  }

  // Only extensions pass functions as operands.
  static bool MayReferToAnything(const Instruction& inst) {
    return inst.Is(Inst::kUnknown) || inst.op > Op::OpPtrDiff ||
           (inst.op == Op::OpExtInst && !inst.Is(Inst::kDebug | Inst::kGlsl));
  }

  void MarkCaseLabels(const Inst& from, Instruction& inst) {
    const uint32_t step = module_.CaseLiteralWords(from) + 1;
    CopyKinds(from, inst);
    for (uint32_t i = 1 + step; i < inst.size; i += step) inst.kinds()[i] = WordKind::kId;
  }

  Block* Target(const spirv::Function& function, Id label) {
    const Def& def = module_.defs[label];
    if (def.Is(Def::kLabel) && function.blocks.Has(def.index) && def.index != function.blocks.first)
      return &blocks_[def.index];
    Refuse("a branch leaves its function");
    return nullptr;
  }

  void ReadMerge(const spirv::Function& function, uint32_t at, Block& block) {
    const std::span<const uint32_t> words(&module_.words[at], module_.words[at] >> 16);
    const bool is_loop = static_cast<Op>(words[0] & 0xFFFF) == Op::OpLoopMerge;
    block.merge = Target(function, words[1]);
    if (is_loop) block.continue_target = Target(function, words[2]);
    block.control = words.subspan(is_loop ? 3 : 2);
    // The parameters of another control might be ids, which a copy of the loop would have to
    // change.
    if (block.control.size() > 1 && (!is_loop || block.control[0] > kCoreLoopControls))
      Refuse("a merge instruction has unknown parameters");
  }

  void ReadAnnotation(InstIndex index) {
    const Inst& inst = module_.insts[index];
    const uint32_t* const words = module_.OperandsOf(inst);
    const Id id = words[0];
    Instruction& target = draft_[id];
    if (module_.defs[id].Is(Def::kLocal | Def::kLabel | Def::kFunction)) {
      draft_.code_annotations.push_back(index);
      target.is_annotated = true;
    }
    const bool is_member = inst.op == Op::OpMemberDecorate;
    if (!is_member && inst.op != Op::OpDecorate && inst.op != Op::OpDecorateId &&
        inst.op != Op::OpDecorateString) {
      return;
    }
    const Decoration decoration{words[is_member ? 2 : 1]};
    draft_.has_shared_buffers |=
        decoration == Decoration::Coherent || decoration == Decoration::Aliased;
    if (is_member || target.result == 0) return;
    target.traits |= TraitsOf(decoration);
    if (inst.Is(Inst::kUnknown)) target.traits |= Instruction::kOrdersMemory;
  }

  // Finds what an instruction refers to in ways that passes cannot follow.
  void ReadReferences(InstIndex index) {
    const Inst& inst = module_.insts[index];
    // Passes drop debug instructions, and one may have been the last to name a resource.
    draft_.needs_folding |= inst.Is(Inst::kDebug);
    const FunctionIndex user = module_.blocks[inst.block].function;
    module_.ForEachMaybeId(inst, [&](Id id) {
      if (Function* function = draft_.FunctionOf(id)) function->is_exposed = true;
      const Def& def = module_.defs[id];
      const BlockIndex home =
          def.Is(Def::kLabel) ? BlockIndex{def.index} : module_.InstOf(id).block;
      // A word that equals an id of another function is a literal.
      if (home != 0 && module_.blocks[home].function == user)
        draft_[id].traits |= Instruction::kHiddenUse;
    });
    module_.ForEachId(inst, [&](Id id) {
      const bool is_callee = inst.op == Op::OpFunctionCall && !inst.Is(Inst::kUnknown);
      Function* function = draft_.FunctionOf(id);
      if (function != nullptr && !is_callee) function->is_exposed = true;
      const bool is_target = inst.family == Family::kAnnotation && id == module_.words[inst.at];
      if (inst.block == 0 && !is_target && module_.defs[id].Is(Def::kLocal | Def::kLabel))
        Refuse("a declaration or a decoration group refers to a value in a function");
    });
  }

  Draft& draft_;
  const Module& module_;
  uint32_t* const words_;  // a copy of the module's
  Instruction* next_;
  Block* const blocks_;  // by BlockIndex
  PlainVector<InstIndex> unusual_;
};

Draft::Draft(const Module& module) : input(module), arena_(ArenaSize(module)) {
  Importer(*this).Run();
}

}  // namespace foldry::spirv::opt
