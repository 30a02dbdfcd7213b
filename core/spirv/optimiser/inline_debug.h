// Keeps NonSemantic.Shader.DebugInfo right across inlining, so that a debugger still shows the
// call.
#pragma once

#include "core/base/hash_map.h"
#include "core/spirv/optimiser/draft.h"

namespace foldry::spirv::opt {

// The debug scope and line in effect at some point of a block.
class DebugPosition {
 public:
  explicit DebugPosition(Draft& draft) : draft_(draft) {}

  // Call this for each debug instruction of the block, in order.
  void Pass(const Instruction& debug);

  // Call this for each debug instruction in a copy of a callee, after StartCall. It adds the call
  // to a scope, and removes what cannot stand in another function.
  void AdaptCopy(Instruction& debug);
  void StartCall() { chains_.clear(); }

  // Repeats the scope and the line at the end of a new block.
  void Resume(Block& block) const;

 private:
  Id ChainToCall(Id inlined_at);
  Id DeclareInlinedAt(Id line, Id scope, Id outer);

  Draft& draft_;
  const Instruction* scope_ = nullptr;
  const Instruction* line_ = nullptr;
  // Each DebugInlinedAt of the callee, or 0 for none, with this call added at its outer end.
  HashMap<Id, Id> chains_;
};

}  // namespace foldry::spirv::opt
