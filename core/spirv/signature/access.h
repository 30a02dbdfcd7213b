// Traces each memory and image access back to the variables that it may touch.
#pragma once

#include <cstdint>

#include "absl/types/span.h"
#include "core/base/plain_vector.h"
#include "core/spirv/module.h"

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

// Vulkan counts a resource that an entry point lists as used, even if no code refers to it.
void AddListedResources(const Module& module, const EntryPoint& entry, Usage& usage);

// A graph (OpGraphARM) reads the tensors that are its inputs and writes the others.
void AddGraphAccesses(const Module& module, Usage& usage);

// The accesses of these functions and of all that they call.
Usage TraceAccesses(const Module& module, const CodeView& view,
                    absl::Span<const FunctionIndex> functions);

}  // namespace foldry::spirv
