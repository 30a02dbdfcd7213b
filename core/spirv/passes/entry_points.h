// Which entry points stay, and what their launch tells of the built-in inputs.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/spirv/module.h"
#include "core/spirv/passes/facts.h"
#include "core/spirv/passes/specialise.h"

namespace foldry::spirv {

using EntryPoints = absl::InlinedVector<const EntryPoint*, 2>;

// Those of this name, or all if it is empty. The name of a graph chooses none.
absl::StatusOr<EntryPoints> ChooseEntryPoints(const Module& module, absl::string_view name);

// Empty for a stage without workgroups, and where the size is not known.
std::optional<std::array<uint32_t, 3>> WorkgroupSize(const Module& module, const Facts& facts,
                                                     const EntryPoint& entry);

// Whether several constants are decorated WorkgroupSize, and differ. The specification does not say
// which of them counts, so then the size is not known.
bool WorkgroupSizesDisagree(const Module& module, const Facts& facts);

// Fails if the constants' values leave a workgroup without invocations, or with over 2^32.
absl::Status CheckWorkgroupSizes(const Module& module, const EntryPoints& entries,
                                 const SpecValues& values, const Facts& facts);

// Gives the built-in variables' contents their ranges. `max_workgroups` is 0 if there is no bound.
void SeedBuiltIns(const Module& module, const EntryPoints& entries, uint32_t max_workgroups,
                  Facts& facts);

}  // namespace foldry::spirv
