// Gives specialisation constants their values, and evaluates what depends on them.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "core/base/plain_vector.h"
#include "core/spirv/module.h"
#include "core/spirv/options.h"
#include "core/spirv/passes/constant_pool.h"
#include "core/spirv/passes/facts.h"

namespace foldry::spirv {

// What holds of a module's constants whatever the options.
struct Constants {
  struct Value {
    Range range;
    Id id;
    Known known;
  };

  ScalarIndex scalars;
  PlainVector<Value> facts;
  PlainVector<Range> leaves;

  // What a variant starts from.
  Facts ToFacts(const Module& module, Arena& arena) const;
};

// `facts` must be new, and are left as ToFacts would give them.
Constants EvaluatePlainConstants(const Module& module, Facts& facts, Arena& arena);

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
using SpecValues = PlainVector<SpecValue>;

absl::StatusOr<SpecValues> ChooseSpecValues(const Module& module, const Options& options,
                                            Arena& arena);

enum class OpenConstants : uint8_t { kUnknown, kAtDefaults };

// Also sets the array lengths in `facts.types`.
void Specialise(const Module& module, const SpecValues& values, OpenConstants open, Facts& facts);

// Whether `id` is computed from a constant that is not at its default.
bool HasChangedInput(const Module& module, const SpecValues& values, Id id);

// Such as " with the constants TILE=0, 3=1": those that `ids` are computed from. It is empty if
// none of them has a SpecId.
std::string DescribeInputs(const Module& module, const SpecValues& values,
                           absl::Span<const Id> ids);

}  // namespace foldry::spirv
