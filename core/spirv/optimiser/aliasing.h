// Where pointers lead, and what instructions do to memory.
#pragma once

#include <cstdint>

#include "core/spirv/optimiser/draft.h"

namespace foldry::spirv::opt {

enum class Region : uint8_t {
  kUnknown,   // it may be, or overlap, anything
  kReadOnly,  // inputs, push constants, uniform blocks and handles
  kOwn,       // one Function or Private variable, which only this invocation sees
  kShared,    // one Workgroup or Output variable, which others may change across a barrier
  kBuffers,   // all buffers count as one, since two bindings may be the same memory
};

struct Location {
  Region region = Region::kUnknown;
  Id variable = 0;  // 0 if it is not known

  // Equal for all locations that may overlap, those of kUnknown aside.
  Id group() const { return region == Region::kBuffers ? Id{0} : variable; }
};

Location Locate(const Draft& draft, Id pointer);

// For two pointers into one group: false only if constant indices tell them apart.
bool MayOverlap(const Draft& draft, Id a, Id b);

// An OpLoad or OpStore that says nothing of ordering or visibility.
bool IsPlainAccess(const Instruction& inst);

enum class Clobber : uint8_t {
  kNothing,
  kPointee,  // it is an OpStore
  kShared,   // what other invocations can see or change: barriers, atomics and the like
  kAll,
};

// The memory that may hold something else after the instruction.
Clobber ClobberOf(const Draft& draft, const Instruction& inst);

}  // namespace foldry::spirv::opt
