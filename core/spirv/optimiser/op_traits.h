// What may be done with an instruction, by its opcode. One that is not listed may not be touched.
#pragma once

#include <cstdint>

#include "core/spirv/optimiser/code.h"

namespace foldry::spirv::opt {

enum OpTrait : uint8_t {
  // Its result depends on its operands alone, so an equal one that dominates it can stand for it.
  kRepeatable = 1,
  // It is also cheap, and harmless for any operands, so it may run where it did not before.
  kSpeculatable = 2,
  // Its result may depend on which other invocations run it, so it must stay where it is.
  kConvergent = 4,
  // Each lane of its result depends only on that lane of its vector operands.
  kLaneWise = 8,
};

bool HasTrait(const Instruction& inst, OpTrait trait);

}  // namespace foldry::spirv::opt
