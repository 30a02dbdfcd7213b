// The planning half of SSA construction. It accounts for every use of each variable, and rejects
// the variable if one is left over. A slot is one scalar or vector that becomes a value. Its phis
// go at the iterated dominance frontier of its stores, unless no other block reads it.
//
//   vec2 a[2]; a[0] = x; a[1].y = y;    =>    two slots, one for each vec2
//   vec2 b[2]; b[i] = x;                =>    stays in memory

#include "core/spirv/passes/promotion.h"

namespace foldry::spirv {
namespace {

// Loading or storing a split aggregate costs an instruction for each unit.
constexpr uint32_t kMostUnitsCopied = 64;
constexpr uint32_t kMostUnits = 4096;
constexpr uint32_t kMostPhiInputs = 32'000;

// Phis can number variables times blocks. Past this much work, variables stay in memory.
constexpr int64_t kBaseBudget = 1 << 21;
constexpr int64_t kBudgetPerInstruction = 16;

}  // namespace

Promotion::Promotion(const Module& module, Arena& scratch)
    : module_(module), scratch_(scratch), pointer_of_(module.defs.size(), scratch) {
  pointers_.reserve(128, scratch);
  variables_.reserve(64, scratch);
  uses_.reserve(256, scratch);
  listed_.reserve(64, scratch);
  slots_.reserve(64, scratch);
  phis_.reserve(64, scratch);
  paths_.reserve(64, scratch);
  worklist_.reserve(64, scratch);
  pointers_.push_back({});
  variables_.push_back({.rejected = true});
  for (const InstIndex index : module.variables) AddVariable(module.insts[index]);
  budget_ = kBaseBudget + kBudgetPerInstruction * static_cast<int64_t>(module.insts.size());
}

void Promotion::AddVariable(const Inst& inst) {
  const Def& def = module_.defs[inst.result];
  const Type& pointer = module_.types[def.type];
  const auto expected = inst.block != 0 ? spv::StorageClass::Function : spv::StorageClass::Private;
  if (inst.op != Op::OpVariable || pointer.shape != Shape::kPointer ||
      pointer.storage != expected || !module_.types[pointer.element].promotable ||
      inst.Is(Inst::kUnknown) || def.Is(Def::kPinned | Def::kVolatile | Def::kLinked)) {
    return;
  }
  const Id initializer = inst.size > 1 ? module_.words[inst.at + 1] : 0;
  if (initializer != 0 && module_.defs[initializer].type != pointer.element) return;
  pointer_of_[inst.result] = pointers_.size();
  pointers_.push_back({.variable = static_cast<uint32_t>(variables_.size()),
                       .type = pointer.element,
                       .unit_type = pointer.element});
  variables_.emplace_back(inst.result, pointer.element, initializer, module_.uses[inst.result]);
}

// Accounts for one use of `id`, and returns the pointer that it is, or 0.
uint32_t Promotion::Explain(Id id) {
  const uint32_t pointer = pointer_of_[id];
  if (pointer == 0) return 0;
  const uint32_t index = pointers_[pointer].variable;
  Variable& variable = variables_[index];
  if (variable.rejected) return 0;
  --variable.unexplained_uses;
  if (!variable.listed) listed_.push_back(index);
  variable.listed = true;
  return pointer;
}

void Promotion::ScanChain(const Inst& chain) {
  const uint32_t* words = module_.OperandsOf(chain);
  const uint32_t base = Explain(words[0]);
  if (base == 0) return;
  Pointer pointer = pointers_[base];
  Variable& variable = variables_[pointer.variable];
  const Indices base_path = pointer.path;
  pointer.path.first = paths_.size();
  for (const uint32_t i : base_path) paths_.push_back(uint32_t{paths_[i]});
  variable.rejected = true;
  for (uint32_t i = 1; i < chain.size; ++i) {
    const Inst& constant = module_.InstOf(words[i]);
    if (constant.op != Op::OpConstant) return;
    const uint64_t index = module_.LiteralOf(constant);
    const Type& type = module_.types[pointer.type];
    const std::optional<Part> part = module_.types.PartOf(type, index);
    if (!part) return;
    paths_.push_back(index);
    pointer.type = part->type;
    if (!type.is_aggregate()) continue;
    pointer.units_before += part->units_before;
    pointer.unit_type = part->type;
  }
  pointer.path.limit = paths_.size();
  variable.rejected = module_.defs[chain.result].Is(Def::kPinned);
  variable.unexplained_uses += module_.uses[chain.result];
  pointer_of_[chain.result] = pointers_.size();
  pointers_.push_back(pointer);
}

void Promotion::ScanAccess(const Inst& inst, uint32_t operand, TypeIndex value, bool is_store) {
  const uint32_t index = Explain(module_.words[inst.at + operand]);
  if (index == 0) return;
  const Pointer& pointer = pointers_[index];
  Variable& variable = variables_[pointer.variable];
  variable.rejected = value != pointer.type || inst.Is(Inst::kUnknown | Inst::kOrdered) ||
                      module_.defs[inst.result].Is(Def::kOpaque);
  variable.stored_in_part |= is_store && pointer.path.size() != 0;
  variable.has_aggregate_access |= module_.types[pointer.type].is_aggregate();
  if (module_.blocks[inst.block].reachable) uses_.emplace_back(index, inst.block, is_store);
}

void Promotion::ScanBlock(const Block& block) {
  const Inst* const insts = module_.insts.data();
  for (const InstIndex index : block.insts) {
    if (insts[index].access != Access::kNone) Scan(index, insts[index]);
  }
}

void Promotion::Scan(InstIndex index, const Inst& inst) {
  const uint32_t* words = module_.OperandsOf(inst);
  switch (inst.op) {
    case Op::OpVariable:
      return AddVariable(inst);
    case Op::OpAccessChain:
    case Op::OpInBoundsAccessChain:
      return ScanChain(inst);
    case Op::OpLoad:
      return ScanAccess(inst, 0, module_.defs[inst.result].type, false);
    case Op::OpStore:
      return ScanAccess(inst, 0, module_.defs[words[1]].type, true);
    case Op::OpCopyMemory:
      // Its memory operands would have to be shared out between a load and a store.
      if (inst.size > 2) return;
      ScanAccess(inst, 1, module_.TypeOf(words[0]).element, false);
      return ScanAccess(inst, 0, module_.TypeOf(words[1]).element, true);
    case Op::OpExtInst:
      if (inst.is_plain_debug() && words[1] == kDebugDeclare && inst.size >= 5) {
        const Pointer& pointer = pointers_[Explain(words[3])];
        if (pointer.path.size() == 0) variables_[pointer.variable].debug_declare = index;
      }
      return;
    default:
      return;
  }
}

void Promotion::AssignSlots(Variable& variable, bool runs_once) {
  const Type& type = module_.types[variable.type];
  variable.split = type.is_aggregate() && variable.stored_in_part;
  const bool copied = variable.has_aggregate_access || variable.initializer != 0;
  const uint32_t slots = variable.split ? type.units : 1;
  variable.rejected |= variable.unexplained_uses != 0 || slots > budget_ ||
                       (!runs_once && !module_.defs[variable.id].Is(Def::kLocal)) ||
                       slots > (copied ? kMostUnitsCopied : kMostUnits);
  if (variable.rejected) return;
  budget_ -= slots;
  variable.first_slot = slots_.size();
  slots_.ExtendWithZeros(slots);
}

// NOLINTNEXTLINE(misc-no-recursion): promotable types are shallow.
void Promotion::Touch(SlotIndex first, TypeIndex type, bool whole, BlockIndex block,
                      bool is_store) {
  if (const Type& aggregate = module_.types[type]; !whole && aggregate.is_aggregate()) {
    for (uint32_t i = 0; const std::optional<Part> part = module_.types.PartOf(aggregate, i); ++i) {
      Touch(first + part->units_before, part->type, false, block, is_store);
    }
    return;
  }
  Slot& slot = slots_[first];
  slot.type = type;
  if (!slot.touched && is_store) slot.scope = block;
  if (slot.scope != 0 && !module_.Dominates(slot.scope, block)) slot.scope = 0;
  slot.touched = true;
  if (slot.last_store == block) return;
  if (is_store) {
    slot.last_store = block;
    stores_.Add(first, block);
  } else {
    slot.crosses_blocks = true;
  }
}

void Promotion::FindFrontiers(const Function& function) {
  frontiers_.Reset(function.blocks.size(), function.blocks.size(), scratch_);
  has_phi_.clear();
  has_phi_.reserve(function.blocks.size(), scratch_);
  has_phi_.ExtendWithZeros(function.blocks.size());
  for (const BlockIndex index : module_.PreorderOf(function)) {
    const Block& block = module_.blocks[index];
    if (block.predecessors.size() > kMostPhiInputs) budget_ = -1;
    for (const EdgeIndex edge : block.predecessors) {
      for (BlockIndex runner = module_.edges[edge].from;
           runner != block.dominator && runner != 0 && budget_ >= 0;
           runner = module_.blocks[runner].dominator, --budget_) {
        const uint32_t place = runner - function.blocks.first;
        if (frontiers_.Has(place) && frontiers_.Newest(place) == index) break;
        frontiers_.Add(place, index);
      }
    }
  }
}

void Promotion::PlacePhis(const Function& function, SlotIndex slot) {
  const BlockIndex scope = slots_[slot].scope;
  stores_.ForEach(slot, [&](BlockIndex block) { worklist_.push_back(block); });
  while (!worklist_.empty()) {
    const uint32_t place = worklist_.back() - function.blocks.first;
    worklist_.pop_back();
    if (budget_ < 0) continue;
    frontiers_.ForEach(place, [&](BlockIndex join) {
      --budget_;
      SlotIndex& last = has_phi_[join - function.blocks.first];
      if (last == slot + 1 || (scope != 0 && (join == scope || !module_.Dominates(scope, join)))) {
        return;
      }
      last = slot + 1;
      budget_ -= module_.blocks[join].predecessors.size();
      phis_.emplace_back(slot, slots_[slot].type, join);
      worklist_.push_back(join);
    });
  }
}

void Promotion::Plan(const Function& function, bool runs_once) {
  for (const uint32_t index : listed_) variables_[index].rejected = true;
  listed_.clear();
  uses_.clear();
  slots_.clear();
  phis_.clear();
  for (const BlockIndex block : module_.PreorderOf(function)) {
    ScanBlock(module_.blocks[block]);
    // Variables stand in the first block, and an optimised module may have none.
    if (variables_.size() == 1) return;
  }
  for (const BlockIndex block : function.blocks) {
    if (!module_.blocks[block].reachable) ScanBlock(module_.blocks[block]);
  }
  for (const uint32_t index : listed_) AssignSlots(variables_[index], runs_once);
  if (slots_.empty()) return;

  stores_.Reset(slots_.size(), uses_.size(), scratch_);
  ForEachVariable([&](const Variable& variable) {
    if (variable.initializer == 0) return;
    Touch(variable.first_slot, variable.type, !variable.split, function.blocks.first, true);
  });
  for (const Use& use : uses_) {
    const Pointer& pointer = pointers_[use.pointer];
    const Variable& variable = variables_[pointer.variable];
    if (variable.rejected) continue;
    const SlotIndex slot = variable.first_slot + (variable.split ? pointer.units_before : 0);
    const TypeIndex type = variable.split ? pointer.unit_type : variable.type;
    // Storing a lane reads the rest of the vector.
    if (!use.is_store || type != pointer.type) Touch(slot, type, !variable.split, use.block, false);
    if (use.is_store) Touch(slot, type, !variable.split, use.block, true);
  }

  FindFrontiers(function);
  for (const uint32_t index : listed_) {
    Variable& variable = variables_[index];
    if (variable.rejected) continue;
    const size_t phis_before = phis_.size();
    const uint32_t slots = variable.split ? module_.types[variable.type].units : 1;
    for (const SlotIndex slot : Indices{variable.first_slot, variable.first_slot + slots}) {
      if (slots_[slot].crosses_blocks) PlacePhis(function, slot);
    }
    if (budget_ >= 0) continue;
    variable.rejected = true;
    phis_.resize(phis_before);
  }
}

}  // namespace foldry::spirv
