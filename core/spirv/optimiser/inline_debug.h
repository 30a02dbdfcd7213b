// Keeps NonSemantic.Shader.DebugInfo right across inlining, so that a debugger still shows the
// call.
#pragma once

#include <array>

#include "absl/functional/function_ref.h"
#include "core/base/hash_map.h"
#include "core/spirv/optimiser/draft.h"

namespace foldry::spirv::opt {

// The debug scope and line in effect at some point of a block.
class DebugPosition {
 public:
  // Call this for each debug instruction of the block, in order.
  void Pass(const Instruction& debug);

  // What a copy of the callee has for one of its debug instructions, after StartCall. A scope gains
  // the call, and what cannot stand in another function gives null. `copy_of` renames an operand.
  const Instruction* Adapt(Draft& draft, const Instruction& debug,
                           absl::FunctionRef<Id(Id)> copy_of);
  void StartCall() { chains_.clear(); }

  // The scope and the line, which must be repeated after a callee. Either may be null.
  std::array<const Instruction*, 2> InEffect() const { return {scope_, line_}; }

 private:
  Id ChainToCall(Draft& draft, Id inlined_at);
  Id DeclareInlinedAt(Draft& draft, Id line, Id scope, Id outer) const;

  const Instruction* scope_ = nullptr;
  const Instruction* line_ = nullptr;
  // Each DebugInlinedAt of the callee, or 0 for none, with this call added at its outer end.
  HashMap<Id, Id> chains_;
};

}  // namespace foldry::spirv::opt
