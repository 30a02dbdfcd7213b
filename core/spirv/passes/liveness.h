// Marks what the result needs, from its effects backwards.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "core/base/hash_map.h"
#include "core/base/plain_vector.h"
#include "core/spirv/passes/variant.h"

namespace foldry::spirv {

struct Live {
  PlainVector<Mark> kept;       // by instruction; plain branches are left to the block plans
  PlainVector<Id> replacement;  // by id: what a kept instruction's operand becomes
  // Divisions and remainders by a power of two: the shift count or the mask, by instruction.
  HashMap<InstIndex, Id> reduced;
  ConstantPool constants;
};

// Also sets BlockPlan::needed. Fails if a live array has no elements.
absl::StatusOr<Live> MarkLive(const Module& module, Variant& variant);

}  // namespace foldry::spirv
