// A module without debug information has no names, but the signature of its job still should.
#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace foldry::jobs {

// Both are a serialized v1::Signature, of one module before and after spirv-opt. Returns `after`,
// in which all that has no name of its own has the name that it had in `before`.
std::string WithNamesOf(absl::string_view before, absl::string_view after);

}  // namespace foldry::jobs
