#include "core/spirv/passes/forbidden_constants.h"

#include <algorithm>

namespace foldry::spirv {

ComputedScopes FindComputedScopes(const Module& module) {
  ComputedScopes scopes;
  // A shader's must be constants already.
  if (module.structured) return scopes;
  for (const Inst& inst : absl::MakeSpan(module.insts).subspan(module.globals.limit)) {
    const uint32_t mask = Describe(inst.op).scope_operands;
    for (uint32_t i = 0; i < inst.ids && (mask >> i) != 0; ++i) {
      if ((mask >> i & 1) != 0 && module.InstOf(module.words[inst.at + i]).op != Op::OpConstant)
        scopes.insert(inst.at + i);
    }
  }
  return scopes;
}

std::optional<uint64_t> ForbiddenConstants::ConstantAt(const Inst& inst, uint32_t position) const {
  if (position >= inst.ids) return std::nullopt;
  Id id = module_.words[inst.at + position];
  while (!facts_[id].is_constant() && facts_[id].same_as != 0) id = facts_[id].same_as;
  if (facts_.IsIndex(id)) return facts_[id].range.first;
  // A decoration hides a constant's value from folding, but not from the rules.
  if (!module_.defs[id].Is(Def::kOpaque)) return std::nullopt;
  const Inst& constant = module_.InstOf(id);
  if (constant.op == Op::OpConstant) return module_.LiteralOf(constant);
  if (constant.op != Op::OpSpecConstant) return std::nullopt;
  const auto* const value =
      std::ranges::lower_bound(values_, InstIndex{module_.defs[id].index}, {}, &SpecValue::inst);
  return value != values_.end() && value->id == id ? std::optional(value->bits) : std::nullopt;
}

bool ForbiddenConstants::IsNegative(const Inst& inst, uint32_t position) const {
  const std::optional<uint64_t> bits = ConstantAt(inst, position);
  if (!bits) return false;
  const scalar::Type type = facts_.TypeOf(module_.words[inst.at + position]).scalar;
  return type.kind == scalar::Kind::kSigned && type.SignExtend(*bits) < 0;
}

// Blocks do not lie in an array in memory, so the only constant step from one is 0.
bool ForbiddenConstants::StepsOverBlocks(const Inst& chain, uint32_t element) const {
  if (ConstantAt(chain, element).value_or(0) == 0) return false;
  const Type& first = facts_.TypeOf(module_.words[chain.at]);
  const Id pointee =
      chain.access == Access::kUntypedChain ? first.id : facts_.types[first.element].id;
  return module_.defs[pointee].Is(Def::kBlock | Def::kBufferBlock);
}

// The lowest of all entry points, since a function may serve several.
uint32_t ForbiddenConstants::MeshLimit(spv::ExecutionMode mode) const {
  uint32_t limit = kAbsent;
  for (const InstIndex index : module_.statements) {
    const Inst& inst = module_.insts[index];
    const uint32_t* words = module_.OperandsOf(inst);
    if (inst.op == Op::OpExecutionMode && inst.size > 2 && spv::ExecutionMode{words[1]} == mode)
      limit = std::min(limit, words[2]);
  }
  return limit != kAbsent ? limit : 0;
}

ForbiddenConstants::Positions ForbiddenConstants::In(const Inst& inst) const {
  Positions found;
  const auto forbid_if = [&found](bool holds, uint32_t position) {
    if (holds) found.push_back(position);
  };
  const bool is_untyped = inst.op >= kOpUntypedAccessChain &&
                          inst.op <= kOpUntypedInBoundsPtrAccessChain &&
                          inst.access == Access::kUntypedChain;
  const bool has_element = inst.op == Op::OpPtrAccessChain ||
                           inst.op == Op::OpInBoundsPtrAccessChain ||
                           (is_untyped && inst.op >= kOpUntypedPtrAccessChain);
  if (inst.op == Op::OpAccessChain || inst.op == Op::OpInBoundsAccessChain || has_element ||
      is_untyped) {
    uint32_t position = is_untyped ? 2 : 1;
    if (has_element) {
      forbid_if(StepsOverBlocks(inst, position), position);
      ++position;
    }
    for (; position < inst.ids; ++position) forbid_if(IsNegative(inst, position), position);
  } else if (inst.op == Op::OpCopyMemorySized) {
    // A shader needs further capabilities to copy part of a word.
    const uint64_t size = ConstantAt(inst, 2).value_or(4);
    const bool splits_word = size % 4 != 0 && module_.structured;
    forbid_if(size == 0 || splits_word || IsNegative(inst, 2), 2);
  } else if (inst.op == Op::OpSetMeshOutputsEXT) {
    using Mode = spv::ExecutionMode;
    forbid_if(ConstantAt(inst, 0).value_or(0) > MeshLimit(Mode::OutputVertices), 0);
    forbid_if(ConstantAt(inst, 1).value_or(0) > MeshLimit(Mode::OutputPrimitivesNV), 1);
  } else if (!scopes_.empty()) {
    for (uint32_t i = 0; i < inst.ids; ++i) {
      forbid_if(scopes_.contains(inst.at + i) && ConstantAt(inst, i), i);
    }
  }
  return found;
}

}  // namespace foldry::spirv
