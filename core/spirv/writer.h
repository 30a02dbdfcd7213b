// Writes what is live of a variant, in one pass.
#pragma once

#include "absl/status/statusor.h"
#include "core/spirv/passes/liveness.h"
#include "core/spirv/passes/variant.h"
#include "core/spirv/word_stream.h"
#include "core/spirv/written.h"

namespace foldry::spirv {

absl::StatusOr<Written> WriteModule(const Module& module, const Variant& variant, const Live& live);

// WriteModule's part for one function, whose blocks have been arranged.
void WriteFunction(const Module& module, const Variant& variant, const Live& live,
                   const Function& function, WordStream& out);

}  // namespace foldry::spirv
