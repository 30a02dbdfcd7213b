// Finds the variables that only stand for one value: a single store comes before all their loads.
// Front ends make one for each argument and most locals. The inliner writes the value in their
// place, which spares the reader and the folder a fifth of the code.
//
//   OpStore %v %a
//   %r = OpFunctionCall %f %v      =>    use(%a)
//     in %f: %x = OpLoad %p; use(%x)
#pragma once

#include <cstdint>

#include "core/spirv/optimiser/draft.h"
#include "core/spirv/optimiser/inline_plan.h"

namespace foldry::spirv::opt {

class SingleStores {
 public:
  SingleStores(const Draft& draft, const InlinePlan& plan);

  // Whether `id` is such a variable, or a parameter through which an inlined function only loads.
  bool Has(Id id) const { return pointers_[id].uses_left == 1; }

 private:
  struct Pointer {
    uint32_t uses_left;  // 1 more than those not yet found harmless, or 0 if it is no candidate
    Id home;             // the label of the block from which on it holds its value
  };

  void Consider(const Instruction& pointer, Id home);
  void VisitStore(const Instruction& store);
  void VisitCall(const Instruction& call);
  void NoteRead(Id id, const Instruction& reader);
  Id ContentOf(Id pointer) const;

  const Draft& draft_;
  Table<Id, Pointer> pointers_;
};

}  // namespace foldry::spirv::opt
