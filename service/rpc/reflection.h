// The answers of gRPC's reflection service. Its versions v1 and v1alpha are equal on the wire.
#pragma once

#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace foldry::rpc {

// Takes a serialized request and returns the response, or nothing if the request is malformed.
std::optional<std::string> Reflect(absl::string_view request);

}  // namespace foldry::rpc
