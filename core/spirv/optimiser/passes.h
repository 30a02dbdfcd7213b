// The optimiser's passes. Each one's file opens with what it does and a sketch.
//
// A pass takes a draft that the verifier accepts, with its flow analysed and its operands resolved,
// and leaves it so. It returns whether it changed anything.
#pragma once

#include <cstdint>
#include <optional>

#include "core/spirv/optimiser/draft.h"

namespace foldry::spirv::opt {

// How far copies may grow a module. Both limits are linear in its size, and so is the compiler's
// work.
struct GrowthBudget {
  static constexpr int64_t kBase = 100'000;
  static constexpr int64_t kPerInstruction = 8;

  explicit GrowthBudget(const Module& module)
      : instructions(kBase + kPerInstruction * int64_t{module.instruction_count}) {}

  // Takes `count` instructions, if they and their ids are left.
  bool Spend(const Draft& draft, int64_t count) {
    if (count > instructions || draft.id_bound() + 2 * count > kIdLimit / 2) return false;
    instructions -= count;
    return true;
  }

  int64_t instructions;
};

enum class Goal : uint8_t { kSpeed, kSize };

// Unlike the others it gives its result as words, unless no call could be inlined.
std::optional<PlainVector<uint32_t>> InlineCalls(Draft& draft);

bool UnrollLoops(Draft& draft, Goal goal, GrowthBudget& budget);
bool RemoveDeadParameters(Draft& draft);
bool RemoveDeadCode(Draft& draft);
// No other pass may follow it.
void RemoveDeadDeclarations(Draft& draft);

bool NumberValues(Draft& draft, Function& function);
bool RemoveDeadStores(Draft& draft, Function& function);
bool ConvertIfs(Draft& draft, Function& function);
bool RemoveIdleLoops(Draft& draft, Function& function);
bool TidyBranches(Draft& draft, Function& function);

// An estimate of how many variables are accessed only at constant indices.
size_t CountPromotable(const Draft& draft);

}  // namespace foldry::spirv::opt
