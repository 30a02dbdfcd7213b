// Finds how a loop ends.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/spirv/optimiser/draft.h"

namespace foldry::spirv::opt {

// A conditional branch that every trip passes, and of which one side never comes round again.
struct ExitTest {
  Block* block;
  Block* stay;
  Block* leave;  // the loop's merge block, or the arm of an `if` that breaks

  Id condition() const { return block->last->words[0]; }
  bool StaysIf(bool value) const { return block->last->words[value ? 1 : 2] == stay->label; }
};

// The block that branches back to the header.
inline Block& LatchOf(const Block& loop) { return *loop.predecessors.back(); }

absl::InlinedVector<ExitTest, 2> FindExitTests(const Draft& draft, const Block& loop);

// The value of a header's phi on entry, or 0 if that depends on the path.
Id InitialValue(const Instruction& phi);

struct TripCount {
  uint32_t trips;          // how often the test lets the loop go on, unless a break comes first
  uint32_t counting_size;  // the instructions that compute the test
};

// Runs the instructions that the test depends on, so a counter may wrap, count down or double.
// Empty unless they are integer arithmetic on constants, and end the loop within `most_trips`.
std::optional<TripCount> CountTrips(const Draft& draft, const Block& loop, const ExitTest& test,
                                    uint32_t most_trips);

// Whether the test would depend on constants alone once `outer`, which holds `loop`, and the loops
// between the two were unrolled.
bool IsCountedWithin(const Draft& draft, const Block& outer, const Block& loop,
                     const ExitTest& test);

}  // namespace foldry::spirv::opt
