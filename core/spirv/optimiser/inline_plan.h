// Decides which calls are inlined. docs/optimiser.md lists the reasons for which a call stays.
#pragma once

#include <cstdint>
#include <vector>

#include "core/spirv/optimiser/draft.h"
#include "core/spirv/optimiser/passes.h"

namespace foldry::spirv::opt {

// NonUniform must stay on what may lead to a descriptor, so such an argument is copied.
bool NeedsOwnId(const Instruction& parameter);

// What is around a block, or around a callee's whole body, once it stands in another function.
struct Surroundings {
  uint32_t depth = 0;  // how many constructs
  bool in_continue = false;

  Surroundings Of(const Block& block) const {
    return {depth + block.depth + (block.is_loop() ? 1 : 0), in_continue || block.in_continue};
  }
};

class InlinePlan {
 public:
  // It gives each function that may be inlined a single return, which ends its last block.
  explicit InlinePlan(Draft& draft);

  // Callers before their callees. Recursive functions, and all that they call, come last and are
  // never inlined.
  const std::vector<const Function*>& order() const { return order_; }

  // Whether the function must be written. All its callers must have been.
  bool IsNeeded(const Function& function) const {
    return function.is_exposed || function.entry == nullptr || CalleeOf(function).is_still_called;
  }

  // Whether some of its calls may be inlined.
  bool MayBeCopied(const Function& function) const { return CalleeOf(function).may_be_copied; }

  // Whether a call is inlined at this place, which then counts against the budget.
  bool Decide(const Instruction& call, Surroundings around);

  // How many instructions all copies would have, with no limit but the budget.
  size_t expected_size() const { return expected_size_; }
  bool has_sampled_images() const { return has_sampled_images_; }

 private:
  struct Callee {
    std::vector<const Function*> calls;
    uint32_t callers_left = 0;
    uint32_t size = 0;
    uint32_t depth = 0;
    int64_t copies = 0;
    bool may_be_copied = false;
    bool may_abort = false;  // some block ends without a branch or the return
    bool is_still_called = false;
  };

  Callee& CalleeOf(const Function& function) { return callees_[IndexOf(function)]; }
  const Callee& CalleeOf(const Function& function) const { return callees_[IndexOf(function)]; }
  size_t IndexOf(const Function& function) const { return &function - draft_.functions.data(); }

  void Survey(const Function& function);
  void Prepare(Function& function);
  void Sort();

  Draft& draft_;
  GrowthBudget budget_;
  std::vector<Callee> callees_;  // by function
  std::vector<const Function*> order_;
  int64_t expected_size_ = 0;
  bool has_sampled_images_ = false;
};

}  // namespace foldry::spirv::opt
