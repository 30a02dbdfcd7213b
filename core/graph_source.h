// The pipeline for kernel graphs.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/compile.h"

namespace foldry {

// Whether the bytes start as a graph does, in text or in wire form.
bool IsGraph(absl::string_view bytes);

absl::StatusOr<std::string> InspectGraph(absl::string_view bytes, PassDone done);
absl::StatusOr<std::unique_ptr<Source>> ReadGraphSource(absl::string_view bytes, PassDone done);

}  // namespace foldry
