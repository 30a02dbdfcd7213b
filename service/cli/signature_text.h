#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "foldry/v1/signature.pb.h"

namespace foldry::cli {

// The signature as tables, for a person.
std::string SignatureText(absl::string_view file, const v1::Signature& signature);

}  // namespace foldry::cli
