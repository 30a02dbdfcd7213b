// The last step for code in which there is nothing left to fold.
#pragma once

#include "absl/status/statusor.h"
#include "core/spirv/folder.h"

namespace foldry::spirv {

// Removes the constants and types that nothing uses, and writes the signature. Every instruction
// must be known to the grammar, since another's uses cannot be counted.
absl::StatusOr<Compiled> Finish(PlainVector<uint32_t> words, bool with_signature);

}  // namespace foldry::spirv
