// Where the inputs and outputs of a stage lie.
#pragma once

#include <cstdint>
#include <optional>

#include "core/spirv/layout.h"
#include "core/spirv/module.h"

namespace foldry::spirv {

// Calls visit(the variable's instruction) for each one in `storage` that the entry point lists.
template <typename Visit>
void ForEachStageVariable(const Module& module, const EntryPoint& entry, spv::StorageClass storage,
                          Visit visit) {
  module.ForEachId(module.insts[entry.inst], [&](Id id) {
    if (module.defs[id].Is(Def::kVariable) && module.TypeOf(id).storage == storage)
      visit(module.InstOf(id));
  });
}

// Calls visit(member, its location or kAbsent) for each member of a struct that starts at
// `location`. A member without a location of its own follows the one before it.
template <typename Visit>
void ForEachMemberPlace(const Layout& layout, TypeIndex type, uint32_t location, Visit visit) {
  for (const Member& member : layout.types().MembersOf(layout.types()[type])) {
    if (member.location != kAbsent) location = member.location;
    visit(member, location);
    const uint64_t next = location + layout.Locations(member.type);
    location = next < kAbsent ? next : kAbsent;
  }
}

// The types of two variables or members that take the same component of one location.
struct LocationClash {
  TypeIndex first;
  TypeIndex second;
  uint64_t location;
};

std::optional<LocationClash> FindLocationClash(const Module& module, const Layout& layout,
                                               const EntryPoint& entry, spv::StorageClass storage);

// The type of an array of built-ins whose length is not the one that the stage fixes, or 0.
TypeIndex FindMisfitBuiltIn(const Module& module, const Layout& layout, const EntryPoint& entry,
                            spv::StorageClass storage);

}  // namespace foldry::spirv
