// Constants as people write them.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/scalar/type.h"

namespace foldry::scalar {

// Reads "true", "-3", "0x10", "1.5e3", "inf" or "nan". The error says what the type can hold.
absl::StatusOr<uint64_t> Parse(Type type, absl::string_view text);

// Text that Parse reads back to the same bits, but for a NaN's sign and payload.
std::string Format(Type type, uint64_t bits);

}  // namespace foldry::scalar
