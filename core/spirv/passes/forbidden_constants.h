// Some operands may be any value that is computed, but only certain constants, even in code that
// never runs. Where folding gives such an operand another constant, the writer passes it through an
// OpCopyObject:
//
//   OpSetMeshOutputsEXT %count %one      %copy = OpCopyObject %uint %uint_96
//                                    ->  OpSetMeshOutputsEXT %copy %one
#pragma once

#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "core/base/hash_map.h"
#include "core/spirv/module.h"
#include "core/spirv/passes/facts.h"
#include "core/spirv/passes/specialise.h"

namespace foldry::spirv {

// Places in Module::words: the scopes and memory semantics that the input does not give as plain
// constants. Which constants are allowed there depends on an environment that we do not know.
using ComputedScopes = HashSet<uint32_t>;

// It runs before lowering, which puts stored constants in the place of loads.
ComputedScopes FindComputedScopes(const Module& module);

class ForbiddenConstants {
 public:
  using Positions = absl::InlinedVector<uint32_t, 4>;

  ForbiddenConstants(const Module& module, const Facts& facts, const SpecValues& values,
                     const ComputedScopes& scopes)
      : module_(module), facts_(facts), values_(values), scopes_(scopes) {}

  // A quick test that clears nearly all access chains.
  bool MayHaveNegativeIndex(const Inst& chain) const {
    for (uint32_t i = 1; i < chain.ids; ++i) {
      // The sign bit of the narrowest type is the first that could be set.
      const Id index = module_.words[chain.at + i];
      const Fact& fact = facts_[index];
      if (fact.is_constant() ? fact.range.first >= 0x80
                             : fact.same_as != 0 || module_.defs[index].Is(Def::kOpaque)) {
        return true;
      }
    }
    return false;
  }

  // The operands of `inst` that would be written as constants that it may not have.
  Positions In(const Inst& inst) const;

 private:
  std::optional<uint64_t> ConstantAt(const Inst& inst, uint32_t position) const;
  bool IsNegative(const Inst& inst, uint32_t position) const;
  bool StepsOverBlocks(const Inst& chain, uint32_t element) const;
  uint32_t MeshLimit(spv::ExecutionMode mode) const;

  const Module& module_;
  const Facts& facts_;
  const SpecValues& values_;
  const ComputedScopes& scopes_;
};

}  // namespace foldry::spirv
