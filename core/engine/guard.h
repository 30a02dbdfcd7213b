// The border between the compiler and a host, whose process it must leave as it found it.
#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "foldry/engine.h"

namespace foldry::engine {

// Runs `work` in the default floating-point environment, and reports its status or its exception.
FoldryStatus Guarded(FoldryError* error, absl::FunctionRef<absl::Status()> work);

}  // namespace foldry::engine
