// The validator's verdicts, from one validator_server that is started again whenever it ends.
#pragma once

#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "spirv-tools/libspirv.h"

namespace foldry::test {

struct Environment {
  const char* name = "";  // for spirv-val's --target-env
  spv_target_env target = SPV_ENV_UNIVERSAL_1_0;
  bool scalar_layout = false;
};

// What is wrong, or an empty text. There is no verdict if the validator crashes or takes too long.
std::optional<std::string> FirstViolation(absl::string_view module, const Environment& environment);

// By the rules of SPIR-V alone.
bool IsValid(absl::string_view module);

// The strictest environment under which the module is valid, if there is one.
std::optional<Environment> StrictestEnvironment(absl::string_view module);

}  // namespace foldry::test
