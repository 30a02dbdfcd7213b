// A module that is valid while its specialisation constants are open need not be valid with every
// value of them: an array may outgrow its place, or be too short for the code that takes it apart.
#pragma once

#include "absl/status/status.h"
#include "core/base/plain_vector.h"
#include "core/spirv/passes/liveness.h"
#include "core/spirv/passes/variant.h"

namespace foldry::spirv {

// The types and instructions that may be valid only for some values of the constants.
PlainVector<InstIndex> FindValueDependent(const Module& module, const Bodies& bodies);

// Fails, with the constants to blame, if their values make something that is live invalid.
absl::Status CheckSpecValues(const Module& module, const Variant& variant, const Live& live);

}  // namespace foldry::spirv
