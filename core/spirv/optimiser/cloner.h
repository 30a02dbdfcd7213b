// Copies blocks under new ids, for unrolling.
#pragma once

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/spirv/optimiser/draft.h"

namespace foldry::spirv::opt {

class Cloner {
 public:
  explicit Cloner(Draft& draft) : draft_(draft) {}

  // Makes copies use `value` in place of `id`.
  void Bind(Id id, Id value) {
    copy_of_.GrowTo(id + 1);
    if (std::exchange(copy_of_[id], value) == 0) bound_.push_back(id);
  }
  // What stands for `id` in the latest copy. An id from outside the copied code stands for itself.
  Id CopyOf(Id id) const {
    id = draft_.Resolve(id);
    return id < copy_of_.size() && copy_of_[id] != 0 ? copy_of_[id] : id;
  }
  Block& CopyOf(const Block& block) const { return *draft_.BlockOf(CopyOf(block.label)); }

  // Copies blocks that are in layout order, and folds the integer arithmetic that becomes constant.
  // The first is appended to `start`, without its phis, which the caller binds, and without a
  // loop's merge instruction. Where `runs_on` holds of two neighbours, their copies are one block.
  using RunsOn = absl::FunctionRef<bool(const Block& from, const Block& to)>;
  void Clone(std::span<Block* const> blocks, Block& start, RunsOn runs_on);

  // Forgets all bindings and copies.
  void Reset();

 private:
  void CloneInstruction(const Instruction& inst, Block& target);

  Draft& draft_;
  Table<Id, Id> copy_of_;
  PlainVector<Id> bound_;
  PlainVector<Instruction*> phis_;
};

}  // namespace foldry::spirv::opt
