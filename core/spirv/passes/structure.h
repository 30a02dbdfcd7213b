// Decides what becomes of each block, so that control flow stays structured.
#pragma once

#include <cstdint>

#include "core/base/plain_vector.h"
#include "core/spirv/module.h"
#include "core/spirv/passes/propagate.h"

namespace foldry::spirv {

struct BlockPlan {
  // Set by DissolveConstructs.
  BlockIndex only_target = 0;  // its terminator can go nowhere else
  BlockIndex holder = 0;       // an enclosing header, no further out than the nearest that stays
  BlockIndex latch = 0;        // of a loop that stays but never repeats: where its back edge starts
  bool dissolved = false;      // a header that loses its merge instruction
  bool repeats = false;        // an edge back to it may be taken

  // Set by MarkLive.
  bool needed = false;  // a header whose construct holds something live

  // Set by ArrangeBlocks.
  bool emitted = false;
  bool is_stub = false;  // never run, but named by a merge instruction
  bool keeps_merge = false;
  bool anchored = false;  // it must keep its own label
  uint8_t entries = 0;    // saturating
  BlockIndex jump = 0;    // it ends in an OpBranch to this block
  BlockIndex head = 0;    // the block that it is appended to, or itself
};

using BlockPlans = PlainVector<BlockPlan>;

// Finds the selections and loops that have become straight-line code.
BlockPlans DissolveConstructs(const Module& module, const Reach& reach, Arena& scratch);

// Skips the constructs that hold nothing live, adds stubs, and joins straight runs of blocks.
void ArrangeBlocks(const Module& module, const Reach& reach, const Function& function,
                   BlockPlans& plans);

}  // namespace foldry::spirv
