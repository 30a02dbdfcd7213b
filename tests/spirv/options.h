// Compiler options in the command line's spelling, for tests that call the compiler directly.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "foldry/v1/options.pb.h"

namespace foldry::test {

absl::StatusOr<v1::Options> ParseOptions(const std::vector<std::string>& words);

inline void IgnorePass(const char* /*pass*/) {}

}  // namespace foldry::test
