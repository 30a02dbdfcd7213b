// Reads a binary module, and checks all that module.h promises.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/spirv/module.h"

namespace foldry::spirv {

// `bytes` start with the magic number, in either byte order.
absl::StatusOr<std::unique_ptr<Module>> ReadModule(absl::string_view bytes);

}  // namespace foldry::spirv
