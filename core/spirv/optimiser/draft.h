// A copy of a module's code that passes can edit.
//
// The folder only marks a Module, which is quick but cannot create code. So the optimiser opens a
// draft of the module, edits that, and writes it out as words for the next round of folding.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "core/base/arena.h"
#include "core/base/hash_map.h"
#include "core/base/index.h"
#include "core/spirv/module.h"
#include "core/spirv/optimiser/code.h"
#include "core/spirv/passes/constant_pool.h"
#include "core/spirv/written.h"

namespace foldry::spirv::opt {

using Words = absl::Span<const uint32_t>;

class Draft {
 public:
  // `module` must be as the reader left it, and must outlive the draft.
  explicit Draft(const Module& module);

  // Empty, or why no pass may run on this module.
  const std::string& obstacle() const { return obstacle_; }

  const Module& input;
  std::vector<Function> functions;
  std::vector<Instruction*> added_globals;  // they are written after the input's
  PlainVector<InstIndex> dropped_globals;   // those of the input that are not written, in order
  PlainVector<InstIndex> code_annotations;  // the input's names and decorations of ids in functions
  // Something is decorated Coherent or Aliased, so what buffers hold may change at any time.
  bool has_shared_buffers = false;
  // An edit has made work for the folder: a value became a constant, or a variable or a construct
  // may no longer be needed. Without a fold the result keeps the last one's signature, so any edit
  // that may change the signature must set this too.
  bool needs_folding = false;

  // Looking things up.

  uint32_t id_bound() const { return definitions_.size(); }
  // An OpLabel for a block, and an OpNop for what nothing defines.
  Instruction& operator[](Id id) const { return *definitions_[id]; }
  const Type& TypeOf(Id id) const { return *(*this)[id].shape; }
  Block* BlockOf(Id label) const { return (*this)[label].block; }
  // Null unless `id` is a function.
  Function* FunctionOf(Id id);
  // For an annotated instruction's result: the input's id whose names and decorations it takes.
  Id OriginOf(Id id) const { return id < input.defs.size() ? id : origins_[id]; }
  // The value of a plain boolean, integer or float constant.
  std::optional<uint64_t> BitsOf(Id id) const {
    const Instruction& inst = (*this)[id];
    if (!inst.Has(Instruction::kScalarConstant)) return std::nullopt;
    if (inst.op != Op::OpConstant) return inst.op == Op::OpConstantTrue ? 1 : 0;
    const uint64_t high = inst.size > 1 ? uint64_t{inst.words[1]} << 32 : 0;
    return (high | inst.words[0]) & inst.shape->scalar.mask();
  }

  // Calls visit(word) for each operand that is an id. The word may be assigned.
  template <typename Visit>
  void ForEachId(const Instruction& inst, Visit visit) const {
    ForEachId(inst, inst.words, visit);
  }
  // The same for a copy of its operands.
  template <typename Visit>
  void ForEachId(const Instruction& inst, uint32_t* operands, Visit visit) const {
    for (uint32_t& word : std::span(operands, inst.ids)) visit(word);
    if (!inst.Is(Inst::kMixed)) return;
    for (uint32_t i = inst.ids; i < inst.size; ++i) {
      if (inst.kinds()[i] == WordKind::kId) visit(operands[i]);
    }
  }
  // Calls visit(word) for each label in a block's terminator, so perhaps twice for one target.
  template <typename Visit>
  void ForEachTarget(const Block& block, Visit visit) const {
    const Instruction& last = *block.last;
    if (last.op == Op::OpBranch) return visit(last.words[0]);
    if (last.op != Op::OpBranchConditional && last.op != Op::OpSwitch) return;
    ForEachId(last, [&](uint32_t& word) {
      if (&word != last.words) visit(word);
    });
  }

  // Declarations, each made at most once.

  Id BoolType();
  Id UintType();
  Id VectorType(Id element, uint32_t lanes);
  Id PointerType(spv::StorageClass storage, Id pointee);
  Id FunctionType(Words result_and_parameters);
  Id Constant(Id type, uint64_t bits);
  Id ConstantComposite(Id type, Words parts);
  Id Undef(Id type);

  // Making code. A new instruction is in no block yet.

  // It has a result if `type` is not 0. Only the opcode's leading operands may be ids, or, for
  // OpExtInst, all but the second.
  Instruction& Make(Op op, Id type, Words operands);
  // The copy has a new result, with the same names and decorations.
  Instruction& Copy(const Instruction& inst);
  Block& MakeBlock();
  // A new id that gives `inst` when it is looked up. A copy that is only written needs no more.
  Id NewIdLike(const Instruction& inst) {
    definitions_.push_back(const_cast<Instruction*>(&inst));
    return id_bound() - 1;
  }
  // Changes what an instruction computes, as Make would have made it.
  void Rewrite(Instruction& inst, Op op, Words operands);

  static void Append(Block& block, Instruction& inst) { Link(block, block.last, inst, nullptr); }
  static void Prepend(Block& block, Instruction& inst) { Link(block, nullptr, inst, block.first); }
  static void InsertBefore(Instruction& place, Instruction& inst) {
    inst.line = place.line;
    Link(*place.block, place.previous, inst, &place);
  }
  static void Remove(Instruction& inst) {
    (inst.previous != nullptr ? inst.previous->next : inst.block->first) = inst.next;
    (inst.next != nullptr ? inst.next->previous : inst.block->last) = inst.previous;
  }

  // Replacing values. There are no lists of users: operands change when they are next resolved.

  void Replace(Id old_id, Id new_id) {
    new_id = Resolve(new_id);
    if (old_id == new_id) return;
    replacements_.GrowTo(id_bound());
    replacements_[old_id] = new_id;
    (*this)[new_id].AddUses((*this)[old_id].uses);
    has_replacements_ = true;
    needs_folding |= (*this)[new_id].block == nullptr;
  }
  Id Resolve(Id id) const { return IsReplaced(id) ? FollowReplacements(id) : id; }
  void ResolveOperands(const Instruction& inst) const {
    ForEachId(inst, [this](uint32_t& word) { word = Resolve(word); });
  }
  // Resolves every operand. A pass that replaces values ends with this.
  void ApplyReplacements(const Function& function);
  // The same, and quicker, for a pass that has resolved each instruction as it came to it.
  void ApplyReplacementsToPhis(const Function& function);

  // Makes the uses of the function's values exact again.
  void CountUses(const Function& function) const;

  // Each run of AnalyseFlow takes a number, by which it knows the blocks that it has found.
  uint32_t NextAnalysis() { return ++analyses_; }

 private:
  friend class Importer;

  template <typename Object>
  Object* Allocate(size_t count = 1) {
    return arena_.Allocate<Object>(count);
  }
  static void Link(Block& block, Instruction* previous, Instruction& inst, Instruction* next) {
    inst.block = &block;
    inst.previous = previous;
    inst.next = next;
    (previous != nullptr ? previous->next : block.first) = &inst;
    (next != nullptr ? next->previous : block.last) = &inst;
  }
  // Room for the operands of `inst`, and for their kinds if it has them.
  uint32_t* AllocateWords(const Instruction& inst) {
    const size_t kinds = inst.Is(Inst::kMixed) ? inst.size / sizeof(uint32_t) + 1 : 0;
    return Allocate<uint32_t>(std::max(inst.size + kinds, kOperandPadding));
  }
  bool IsReplaced(Id id) const { return id < replacements_.size() && replacements_[id] != 0; }
  Id FollowReplacements(Id id) const;
  void GiveResult(Instruction& inst) { inst.result = NewIdLike(inst); }
  Instruction& Declare(Op op, Id type, Words operands);
  Id FindOrDeclare(Op op, Id type, Words operands, const Type* shape);

  Arena arena_;
  Table<Id, Instruction*> definitions_;
  // These two grow only when they are set.
  mutable Table<Id, Id> replacements_;
  Table<Id, Id> origins_;
  std::string obstacle_;
  bool has_replacements_ = false;
  uint32_t analyses_ = 0;

  // The next two are filled from the input when they are first needed.
  std::optional<ScalarIndex> input_constants_;
  HashMap<std::vector<uint32_t>, Id> declarations_;  // by opcode, type and operands
  std::vector<Op> indexed_ops_;                      // those in `declarations_`
  HashMap<std::pair<Id, uint64_t>, Id> added_constants_;
};

// Whether an OpPhi may have this type.
inline bool MayBeMerged(const Type& type) {
  return type.promotable || (type.shape == Shape::kPointer &&
                             type.storage == spv::StorageClass::PhysicalStorageBuffer);
}

inline bool IsIntegerScalar(const Type& type) {
  return type.shape == Shape::kScalar && type.scalar.is_integer();
}

// The module as words. The flow of every function must be analysed.
Written WriteDraft(const Draft& draft);

}  // namespace foldry::spirv::opt
