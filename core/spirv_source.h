#pragma once

#include <memory>

#include "core/compile.h"

namespace foldry {

// `bytes` satisfy IsSpirv.
absl::StatusOr<std::unique_ptr<Source>> ReadSpirvSource(absl::string_view bytes, PassDone done);

}  // namespace foldry
