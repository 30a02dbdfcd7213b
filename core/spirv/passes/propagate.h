// Sparse conditional propagation of constants and ranges, across calls and through memory.
#pragma once

#include <cstdint>

#include "core/base/plain_vector.h"
#include "core/spirv/module.h"
#include "core/spirv/passes/dependencies.h"
#include "core/spirv/passes/entry_points.h"
#include "core/spirv/passes/facts.h"
#include "core/spirv/passes/reflection.h"

namespace foldry::spirv {

// What may run. Block 0, where globals stand, always does.
struct Reach {
  PlainVector<Mark> blocks;
  PlainVector<Mark> edges;

  bool Enters(const Function& function) const { return blocks[function.blocks.first] != 0; }
};

// `facts` hold the constants and the contents of inputs, and gain the values in functions.
Reach Propagate(const Module& module, const Bodies& bodies, const Dependencies& dependencies,
                const EntryPoints& entries, const InstSet& stale_reflection, Facts& facts,
                Arena& scratch);

}  // namespace foldry::spirv
