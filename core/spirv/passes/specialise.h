// Gives specialisation constants their values, and evaluates what depends on them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/spirv/module.h"
#include "core/spirv/passes/facts.h"
#include "foldry/v1/options.pb.h"

namespace foldry::spirv {

// What holds of a module's constants whatever the options.
struct Constants {
  Facts facts;
  std::vector<InstIndex> special;  // the constants and types that depend on specialisation
};

Constants EvaluatePlainConstants(const Module& module);

// An OpSpecConstant, OpSpecConstantTrue or OpSpecConstantFalse.
struct SpecValue {
  InstIndex inst = 0;
  Id id = 0;
  uint32_t spec_id = kAbsent;
  uint64_t bits = 0;
  bool open = false;
  bool given = false;
};

// In the module's order.
using SpecValues = std::vector<SpecValue>;

absl::StatusOr<SpecValues> ChooseSpecValues(const Module& module, const Constants& constants,
                                            const v1::Options& options);

enum class OpenConstants : uint8_t { kUnknown, kAtDefaults };

// Also sets the lengths of the module's arrays to this variant's.
Facts Specialise(Module& module, const Constants& constants, const SpecValues& values,
                 OpenConstants open);

// Such as "TILE=0, 3=1": the constants that `id` is computed from.
std::string DescribeInputs(const Module& module, const SpecValues& values, Id id);

}  // namespace foldry::spirv
