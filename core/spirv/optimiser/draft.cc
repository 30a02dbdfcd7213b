#include "core/spirv/optimiser/draft.h"

#include <algorithm>
#include <new>

namespace foldry::spirv::opt {

Function* Draft::FunctionOf(Id id) {
  const FunctionIndex index = id < input.defs.size() ? input.FunctionOf(id) : FunctionIndex{0};
  return index != 0 ? &functions[index - 1] : nullptr;
}

Instruction& Draft::Make(Op op, Id type, Words operands) {
  Instruction& inst = *new (Allocate<Instruction>()) Instruction{.type = type};
  inst.shape = (*this)[type].shape;
  if (type != 0) GiveResult(inst);
  Rewrite(inst, op, operands);
  return inst;
}

void Draft::Rewrite(Instruction& inst, Op op, Words operands) {
  const OpInfo& info = Describe(op);
  inst.op = op;
  inst.size = operands.size();
  inst.ids = std::min(inst.size, info.leading_ids);
  inst.flags = info.flags | (op == Op::OpExtInst ? Inst::kMixed : 0);
  inst.access = info.access;
  // `operands` may be the instruction's own, so they are never overwritten.
  inst.words = AllocateWords(inst);
  std::copy(operands.begin(), operands.end(), inst.words);
  if (op != Op::OpExtInst) return;
  std::fill_n(inst.kinds(), inst.size, WordKind::kId);
  inst.kinds()[1] = WordKind::kLiteral;
}

Instruction& Draft::Copy(const Instruction& inst) {
  Instruction& copy = *new (Allocate<Instruction>()) Instruction(inst);
  copy.words = AllocateWords(inst);
  CopyOperands(inst.words, inst.size, copy.words);
  if (inst.Is(Inst::kMixed)) std::copy_n(inst.kinds(), inst.size, copy.kinds());
  copy.traits &= ~Instruction::kHiddenUse;
  if (inst.result != 0) GiveResult(copy);
  if (inst.is_annotated) {
    origins_.GrowTo(id_bound());
    origins_[copy.result] = OriginOf(inst.result);
  }
  return copy;
}

Block& Draft::MakeBlock() {
  Block& block = *new (Allocate<Block>()) Block;
  Instruction& label = *new (Allocate<Instruction>())
                           Instruction{.op = Op::OpLabel, .shape = &TypeOf(0), .block = &block};
  GiveResult(label);
  block.label = label.result;
  return block;
}

// It shortens the chain, which grows each time that a replacement is itself replaced.
Id Draft::FollowReplacements(Id id) const {
  Id last = id;
  while (IsReplaced(last)) last = replacements_[last];
  while (id != last) id = std::exchange(replacements_[id], last);
  return last;
}

void Draft::ApplyReplacements(const Function& function) {
  if (!std::exchange(has_replacements_, false)) return;
  for (const Block* block : function.layout) {
    for (const Instruction& inst : *block) ResolveOperands(inst);
  }
}

void Draft::ApplyReplacementsToPhis(const Function& function) {
  if (!std::exchange(has_replacements_, false)) return;
  for (const Block* block : function.layout) {
    block->ForEachPhi([this](const Instruction& phi) { ResolveOperands(phi); });
  }
}

void Draft::CountUses(const Function& function) const {
  for (Instruction* parameter : function.parameters) parameter->uses = 0;
  for (const Block* block : function.layout) {
    for (Instruction& inst : *block) inst.uses = 0;
  }
  for (const Block* block : function.layout) {
    for (const Instruction& inst : *block) {
      // Debug information must not change which rewrites pay.
      ForEachId(inst, [&](Id id) {
        if (!inst.is_debug() || (*this)[id].is_debug()) (*this)[id].AddUses(1);
      });
    }
  }
}

Instruction& Draft::Declare(Op op, Id type, Words operands) {
  Instruction& inst = Make(op, type, operands);
  if (type == 0) GiveResult(inst);
  added_globals.push_back(&inst);
  return inst;
}

Id Draft::FindOrDeclare(Op op, Id type, Words operands, const Type* shape) {
  const auto key_of = [op](Id of_type, Words words) {
    std::vector<uint32_t> key;
    key.reserve(2 + words.size());
    key.push_back(static_cast<uint32_t>(op));
    key.push_back(of_type);
    key.insert(key.end(), words.begin(), words.end());
    return key;
  };
  if (std::find(indexed_ops_.begin(), indexed_ops_.end(), op) == indexed_ops_.end()) {
    indexed_ops_.push_back(op);
    for (const InstIndex index : input.globals) {
      const Inst& inst = input.insts[index];
      // Only a type's second declaration is invalid. Of constants, only vectors are asked for.
      if (inst.op != op ||
          (op == Op::OpConstantComposite && (TypeOf(inst.type).shape != Shape::kVector ||
                                             (*this)[inst.result].Has(Instruction::kDecorated)))) {
        continue;
      }
      declarations_.try_emplace(key_of(inst.type, {input.OperandsOf(inst), inst.size}),
                                inst.result);
    }
  }
  Id& id = declarations_[key_of(type, operands)];
  if (id != 0) return id;
  Instruction& inst = Declare(op, type, operands);
  if (shape != nullptr) {
    Type* declared = new (Allocate<Type>()) Type(*shape);
    declared->id = inst.result;
    inst.shape = declared;
  }
  return id = inst.result;
}

Id Draft::BoolType() {
  const Type shape{.shape = Shape::kScalar, .leaves = 1, .promotable = true};
  return FindOrDeclare(Op::OpTypeBool, 0, {}, &shape);
}

Id Draft::UintType() {
  const Type shape{.shape = Shape::kScalar,
                   .scalar = {scalar::Kind::kUnsigned, 32},
                   .leaves = 1,
                   .promotable = true};
  return FindOrDeclare(Op::OpTypeInt, 0, {32, 0}, &shape);
}

Id Draft::VectorType(Id element, uint32_t lanes) {
  const Type shape{.shape = Shape::kVector,
                   .scalar = TypeOf(element).scalar,
                   .count = lanes,
                   .leaves = lanes,
                   .promotable = true};
  return FindOrDeclare(Op::OpTypeVector, 0, {element, lanes}, &shape);
}

Id Draft::PointerType(spv::StorageClass storage, Id pointee) {
  const Type shape{.shape = Shape::kPointer, .storage = storage, .refers = true};
  return FindOrDeclare(Op::OpTypePointer, 0, {static_cast<uint32_t>(storage), pointee}, &shape);
}

Id Draft::FunctionType(Words result_and_parameters) {
  return FindOrDeclare(Op::OpTypeFunction, 0, result_and_parameters, nullptr);
}

Id Draft::ConstantComposite(Id type, Words parts) {
  return FindOrDeclare(Op::OpConstantComposite, type, parts, nullptr);
}

Id Draft::Undef(Id type) { return FindOrDeclare(Op::OpUndef, type, {}, nullptr); }

Id Draft::Constant(Id type, uint64_t bits) {
  if (!input_constants_) {
    input_constants_.emplace(input, arena_);
    for (const InstIndex index : input.globals) {
      const Instruction& inst = (*this)[input.insts[index].result];
      // The folder promotes only at indices that are spelled OpConstant.
      if (inst.traits != Instruction::kScalarConstant || inst.op == Op::OpConstantNull) continue;
      input_constants_->Add(uint32_t{inst.type}, *BitsOf(inst.result), inst.result);
    }
  }
  const scalar::Type scalar = TypeOf(type).scalar;
  bits &= scalar.mask();
  if (const Id found = input_constants_->Find(uint32_t{type}, bits)) return found;
  Id& id = added_constants_[{type, bits}];
  if (id != 0) return id;
  Instruction* inst = nullptr;
  if (scalar == scalar::kBool) {
    inst = &Declare(bits != 0 ? Op::OpConstantTrue : Op::OpConstantFalse, type, {});
  } else {
    // A narrow literal is extended by its type's signedness.
    if (scalar.kind == scalar::Kind::kSigned) bits = scalar.SignExtend(bits);
    const uint32_t words[] = {static_cast<uint32_t>(bits), static_cast<uint32_t>(bits >> 32)};
    inst = &Declare(Op::OpConstant, type, {words, scalar.width > 32 ? 2U : 1U});
  }
  inst->traits = Instruction::kScalarConstant;
  return id = inst->result;
}

}  // namespace foldry::spirv::opt
