// Traces each memory and image access back to the variables that it may touch.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/types/span.h"
#include "core/base/plain_vector.h"
#include "core/spirv/module.h"
#include "core/spirv/signature/resources.h"

namespace foldry::spirv {

// The part of a module that a signature describes. For the module as it was read, all is kept and
// the other tables are empty.
struct CodeView {
  absl::Span<const InstIndex> notable;  // of those in functions, in order
  absl::Span<const Mark> kept;          // by instruction
  absl::Span<const Id> replacement;     // by id
  absl::Span<const Mark> edges;         // those that may be taken

  bool Has(InstIndex index) const { return kept[index] != 0; }
};

struct Usage {
  enum Flag : uint8_t { kUsed = 1, kLoaded = 2, kStored = 4, kAtomic = 8, kChanged = 16 };
  struct FieldRange {
    Id variable;
    uint32_t first;
    uint32_t count;  // may run past the last field
  };

  PlainVector<Mark> flags;  // by a variable's instruction
  PlainVector<FieldRange> fields;
  bool untraced = false;
};

// The same without fields, as a list of the variables that are used.
struct SparseUsage {
  struct Use {
    InstIndex variable;
    uint8_t flags;
  };

  std::vector<Use> uses;
  bool untraced = false;
};

// Vulkan counts a resource that an entry point lists as used, even if no code refers to it. This
// calls visit(the variable's instruction) for each.
template <typename Visit>
void ForEachListedResource(const Module& module, const EntryPoint& entry, Visit visit) {
  module.ForEachId(module.insts[entry.inst], [&](Id id) {
    const Def& def = module.defs[id];
    if (def.Is(Def::kVariable) && HoldsResources(module.types[def.type].storage)) visit(def.index);
  });
}

// A graph (OpGraphARM) reads the tensors that are its inputs and writes the others.
void AddGraphAccesses(const Module& module, Usage& usage);

// The accesses of these functions and of all that they call.
Usage TraceAccesses(const Module& module, const CodeView& view,
                    absl::Span<const FunctionIndex> functions);

class AccessTracer;

// Traces a module one part at a time, each in time that is in step with the part.
class PartTracer {
 public:
  PartTracer(const Module& module, const CodeView& view);
  ~PartTracer();

  // The accesses of a function, with those that its callees make through the references that it
  // passes. It includes the few callees that cannot be traced apart from it. Its other callees are
  // left out, and added to `independent`.
  SparseUsage Trace(FunctionIndex function, std::vector<FunctionIndex>& independent);

 private:
  std::unique_ptr<AccessTracer> tracer_;
};

}  // namespace foldry::spirv
