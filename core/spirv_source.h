#pragma once

#include <memory>
#include <string>

#include "core/compile.h"

namespace foldry {

// For both, `bytes` satisfy IsSpirv.
absl::StatusOr<std::string> InspectSpirv(absl::string_view bytes, PassDone done);
absl::StatusOr<std::unique_ptr<Source>> ReadSpirvSource(absl::string_view bytes, PassDone done);

}  // namespace foldry
