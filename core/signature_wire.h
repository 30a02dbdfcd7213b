// A module's signature in the protocol's form.
#pragma once

#include <string>

#include "foldry/signature.h"

namespace foldry {

// A serialized v1::Signature.
std::string SerializeSignature(const FoldrySignature& signature);

}  // namespace foldry
