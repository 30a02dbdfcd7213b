// Remembers what memory holds while NumberValues walks a function.
#pragma once

#include <cstdint>
#include <vector>

#include "core/base/hash_map.h"
#include "core/spirv/optimiser/aliasing.h"
#include "core/spirv/optimiser/draft.h"

namespace foldry::spirv::opt {

// It must be shown every block and every instruction, in layout order.
class LoadForwarder {
 public:
  LoadForwarder(Draft& draft, const Function& function) : draft_(draft), function_(function) {}

  void EnterBlock(const Block& block);

  // Returns the value that replaces the load, its own result if it was rewritten in place, or 0.
  Id VisitLoad(Instruction& load);
  // For any other instruction.
  void Visit(const Instruction& inst);

  // After the walk: whether stored values took the place of all the loads of some variable.
  bool MayHaveLeftVariableUnread() const;

 private:
  // A position in `writes_`.
  using Time = uint32_t;

  struct Write {
    Id pointer;
    Time previous;  // the write before it to the same group
  };
  struct Content {
    const Instruction* access;  // the load or store that shows it
    Time time;
  };

  void NoteWrite(const Instruction& inst, Clobber clobber);
  Id FindContent(Id pointer, const Instruction& load);
  bool IsUnchanged(Id pointer, Time since) const;
  Id ExtractFromWhole(Instruction& load);
  void ListWrites();

  Draft& draft_;
  const Function& function_;

  HashMap<Id, Content> contents_;  // by pointer
  std::vector<Write> writes_ = {{}};
  HashMap<Id, Time> last_writes_;  // by group
  Time shared_clobbered_ = 0;
  Time all_clobbered_ = 0;
  HashSet<Id> forwarded_;  // the variables, outputs aside, in which a store was forwarded

  // The writes in loops, and by rank how many of them come before a block.
  std::vector<const Instruction*> loop_writes_;
  std::vector<uint32_t> loop_writes_before_;
};

}  // namespace foldry::spirv::opt
