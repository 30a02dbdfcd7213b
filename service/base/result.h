// What workers make and caches hold: a serialized v1::Result, without its id and its tier. The
// artifact and the signature come last, so that a hit reads only the first bytes.
#pragma once

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"

namespace foldry {

// Views into the serialized result.
struct ResultParts {
  absl::string_view artifact;
  absl::string_view signature;
  // All the other fields, still serialized.
  std::string details;
};

ResultParts SplitResult(absl::string_view result);

// Whether the bytes start as SPIR-V does, for code that does not link the compiler.
bool StartsAsModule(absl::string_view bytes);

// The sum of its pass times.
double CompileSeconds(absl::string_view result);

// False if a tool failed for a passing reason.
bool IsCacheable(absl::string_view result);

// Whether two results have the same artifact, signature and tool output.
bool SameOutcome(absl::string_view first, absl::string_view second);

}  // namespace foldry
