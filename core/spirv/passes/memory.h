// What the variables that were not promoted hold, during propagation.
//
// Each leaf of a tracked variable has a cell with all that any reachable store puts there. A load
// is at first taken to follow a store. For a Private variable FindExposedCells checks that
// afterwards, and the initial value joins the cells where it fails. A Function variable that is
// read too early is undefined, so a constant is a right answer, but a range is not.
#pragma once

#include <cstdint>

#include "core/base/plain_vector.h"
#include "core/spirv/module.h"
#include "core/spirv/passes/dependencies.h"
#include "core/spirv/passes/facts.h"

namespace foldry::spirv {

class Memory {
 public:
  Memory(const Module& module, const Dependencies& dependencies, Facts& facts, Arena& scratch)
      : module_(module),
        dependencies_(dependencies),
        facts_(facts),
        cells_(dependencies.objects.size(), scratch) {}

  // The fact of an OpVariable's pointer.
  Fact Declare(const Inst& variable);
  Fact Load(Id pointer, TypeIndex type);
  void Store(Id pointer, TypeIndex type, const Fact& value);

  // The cells that rest on a store coming first are numbered from 0.
  uint32_t assumption_count() const { return assumptions_.size(); }
  // Those that an access through `pointer` is certain to touch.
  Indices AssumptionsOf(Id pointer) const;
  void Withdraw(uint32_t assumption);

  // The objects whose loads must be looked at again. The caller empties it.
  PlainVector<ObjectIndex> changed;

 private:
  struct Cells {
    Indices leaves;
    Id initializer = 0;
    uint32_t first_assumption = 0;
    bool is_assumed = false;
    uint8_t changes = 0;
    bool lost = false;
  };

  bool PointsAt(Id pointer, TypeIndex type) const;
  Range InitialLeaf(const Cells& cells, uint32_t leaf) const;
  bool Merge(ObjectIndex object, uint32_t leaf, Range value);
  void NoteChange(ObjectIndex object);
  void Lose(ObjectIndex object);

  const Module& module_;
  const Dependencies& dependencies_;
  Facts& facts_;
  PlainVector<Cells> cells_;
  PlainVector<ObjectIndex> assumptions_;
};

}  // namespace foldry::spirv
