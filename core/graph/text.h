// The text form of a graph (.kg). docs/graphs.md gives its grammar.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/graph/graph.h"

namespace foldry::graph {

inline constexpr absl::string_view kTextHeader = "foldry-graph";
// A NaN with its exact bits is this, and then the bits in hexadecimal.
inline constexpr absl::string_view kNanBitsPrefix = "nan.";

// Whether the first word, after blank lines and comments, is the header.
bool IsTextGraph(absl::string_view text);

// Gives a verified, canonical program. An error starts with its line and column.
absl::StatusOr<Program> ParseText(absl::string_view text);

// ParseText reads it back to the same program, if that is canonical.
std::string PrintText(const Program& program);

}  // namespace foldry::graph
