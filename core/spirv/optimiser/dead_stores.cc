// Removes a store that a later one in its block overwrites before anything can read it, and a store
// of an undefined value. The folder removes the stores to variables that are never read.
//
//   OpStore %p %x
//   OpStore %q %y     =>    OpStore %q %y
//   OpStore %p %z           OpStore %p %z

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "core/spirv/optimiser/aliasing.h"
#include "core/spirv/optimiser/op_traits.h"
#include "core/spirv/optimiser/passes.h"

namespace foldry::spirv::opt {
namespace {

constexpr size_t kMostPending = 16;

// A later store, with nothing in between that may read what it overwrites.
struct Overwrite {
  Id pointer;
  Location location;
};

bool RemoveInBlock(const Draft& draft, const Block& block) {
  absl::InlinedVector<Overwrite, kMostPending> pending;
  bool changed = false;
  for (Instruction* next = block.last->previous; next != nullptr;) {
    Instruction& inst = *std::exchange(next, next->previous);
    if (!IsPlainAccess(inst)) {
      if (!pending.empty() && !inst.is_debug() && !HasTrait(inst, kRepeatable)) pending.clear();
      continue;
    }
    if (inst.op == Op::OpLoad && pending.empty()) continue;
    const Id pointer = inst.words[0];
    const Location location = Locate(draft, pointer);
    if (location.region == Region::kReadOnly) continue;
    if (location.region == Region::kUnknown) {
      pending.clear();
    } else if (inst.op == Op::OpLoad) {
      const auto may_be_read = [&](const Overwrite& later) {
        return later.location.group() == location.group() &&
               MayOverlap(draft, later.pointer, pointer);
      };
      pending.erase(std::remove_if(pending.begin(), pending.end(), may_be_read), pending.end());
    } else if ((location.region == Region::kOwn && draft[inst.words[1]].op == Op::OpUndef) ||
               std::any_of(pending.begin(), pending.end(), [&](const Overwrite& later) {
                 return later.pointer == pointer || later.pointer == location.variable;
               })) {
      Draft::Remove(inst);
      changed = true;
    } else {
      if (pending.size() == kMostPending) pending.erase(pending.begin());
      pending.push_back({pointer, location});
    }
  }
  return changed;
}

}  // namespace

bool RemoveDeadStores(Draft& draft, Function& function) {
  bool changed = false;
  for (const Block* block : function.layout) changed |= RemoveInBlock(draft, *block);
  draft.needs_folding |= changed;
  return changed;
}

}  // namespace foldry::spirv::opt
