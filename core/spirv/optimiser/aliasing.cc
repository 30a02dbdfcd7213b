#include "core/spirv/optimiser/aliasing.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "core/spirv/optimiser/op_traits.h"

namespace foldry::spirv::opt {
namespace {

using spv::StorageClass;

// A pointer at the end of more access chains than this has no known variable.
constexpr int kMostChains = 8;

bool IsChain(const Instruction& inst) {
  return inst.op == Op::OpAccessChain || inst.op == Op::OpInBoundsAccessChain;
}

// Calls visit(chain) for each, the last first. Returns the variable at their start, or 0.
template <typename Visit>
Id WalkChains(const Draft& draft, Id pointer, Visit visit) {
  const Instruction* inst = &draft[draft.Resolve(pointer)];
  for (int i = 0; i < kMostChains && IsChain(*inst); ++i) {
    visit(*inst);
    inst = &draft[draft.Resolve(inst->words[0])];
  }
  return inst->op == Op::OpVariable && !inst->Is(Inst::kUnknown) ? inst->result : Id{0};
}

const Type& ContentOf(const Draft& draft, Id variable) {
  return draft.input.types[draft.TypeOf(variable).element];
}

bool HoldsBlock(const Draft& draft, Id variable) {
  const Type* type = &ContentOf(draft, variable);
  while (type->is_array()) type = &draft.input.types[type->element];
  return draft.input.defs[type->id].Is(Def::kBlock);
}

// HelperInvocation changes at a demotion, and a ray's built-ins when it is traced or hits.
bool IsFixedInput(const Draft& draft, Id variable) {
  const Module& module = draft.input;
  if (variable >= module.defs.size()) return false;
  const spv::BuiltIn built_in{module.AnnotationOf(variable).built_in};
  if (built_in == spv::BuiltIn::HelperInvocation) return false;
  return !module.Has(spv::Capability::RayTracingKHR) && !module.Has(spv::Capability::RayTracingNV);
}

Region RegionOf(const Draft& draft, StorageClass storage, Id variable) {
  const bool is_buffer = storage == StorageClass::StorageBuffer ||
                         storage == StorageClass::Uniform ||
                         storage == StorageClass::PhysicalStorageBuffer;
  if (is_buffer && draft.has_shared_buffers) return Region::kUnknown;
  if (variable == 0) return is_buffer ? Region::kBuffers : Region::kUnknown;
  switch (storage) {
    case StorageClass::Function:
    case StorageClass::Private:
      return Region::kOwn;
    case StorageClass::Workgroup:
      // Workgroup blocks all overlap.
      return HoldsBlock(draft, variable) ? Region::kUnknown : Region::kShared;
    case StorageClass::Output:
      return Region::kShared;
    case StorageClass::Input:
      return IsFixedInput(draft, variable) ? Region::kReadOnly : Region::kUnknown;
    case StorageClass::UniformConstant:
    case StorageClass::PushConstant:
      return Region::kReadOnly;
    case StorageClass::Uniform:
      return HoldsBlock(draft, variable) ? Region::kReadOnly : Region::kBuffers;
    default:
      return is_buffer ? Region::kBuffers : Region::kUnknown;
  }
}

}  // namespace

Location Locate(const Draft& draft, Id pointer) {
  const Type& type = draft.TypeOf(pointer);
  // Finding which pointers lead to something volatile would not pay.
  if (type.shape != Shape::kPointer || draft.input.has_volatile) return {};
  const Id variable = WalkChains(draft, pointer, [](const Instruction&) {});
  return {RegionOf(draft, type.storage, variable), variable};
}

bool MayOverlap(const Draft& draft, Id a, Id b) {
  using Indices = absl::InlinedVector<Id, 16>;
  const auto trace = [&](Id pointer, Indices& last_first) {
    return WalkChains(draft, pointer, [&](const Instruction& chain) {
      for (uint32_t i = chain.size; i-- > 1;) last_first.push_back(chain.words[i]);
    });
  };
  Indices first;
  Indices second;
  const Id variable = trace(a, first);
  if (variable == 0 || trace(b, second) != variable) return true;
  // Two elements of an array of descriptors may be one buffer.
  const bool is_descriptor_array =
      ContentOf(draft, variable).is_array() && Locate(draft, a).region == Region::kBuffers;
  for (size_t i = is_descriptor_array ? 2 : 1; i <= std::min(first.size(), second.size()); ++i) {
    const std::optional<uint64_t> x = draft.BitsOf(first[first.size() - i]);
    const std::optional<uint64_t> y = draft.BitsOf(second[second.size() - i]);
    if (x && y && x != y) return false;
  }
  return true;
}

bool IsPlainAccess(const Instruction& inst) {
  constexpr uint32_t kHarmless = static_cast<uint32_t>(spv::MemoryAccessMask::Aligned) |
                                 static_cast<uint32_t>(spv::MemoryAccessMask::Nontemporal);
  if (inst.op != Op::OpLoad && inst.op != Op::OpStore) return false;
  return !inst.Is(Inst::kUnknown) &&
         (inst.size == inst.ids || (inst.words[inst.ids] & ~kHarmless) == 0);
}

Clobber ClobberOf(const Draft& draft, const Instruction& inst) {
  if (IsPlainAccess(inst)) return inst.op == Op::OpStore ? Clobber::kPointee : Clobber::kNothing;
  if (inst.Is(Inst::kUnknown) || inst.op == Op::OpFunctionCall) return Clobber::kAll;
  if (&inst == inst.block->last || inst.Is(Inst::kDebug)) return Clobber::kNothing;
  if (!inst.Is(Inst::kEffect) && inst.op != Op::OpLoad && !HasTrait(inst, kConvergent))
    return Clobber::kNothing;
  bool reaches_own = false;
  draft.ForEachId(inst, [&](Id id) {
    const Type& type = draft.TypeOf(id);
    reaches_own |= draft[id].op == Op::OpFunction ||
                   (type.shape == Shape::kPointer && (type.storage == StorageClass::Function ||
                                                      type.storage == StorageClass::Private));
  });
  return reaches_own ? Clobber::kAll : Clobber::kShared;
}

}  // namespace foldry::spirv::opt
