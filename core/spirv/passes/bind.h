// Turns the caller's promises about block fields into facts.
#pragma once

#include "absl/status/status.h"
#include "core/spirv/module.h"
#include "core/spirv/options.h"
#include "core/spirv/passes/facts.h"
#include "core/spirv/signature/resources.h"

namespace foldry::spirv {

// Each bound block's variable comes to point at leaves that hold the values.
absl::Status BindFields(const Module& module, const Resources& resources, const Options& options,
                        Facts& facts);

}  // namespace foldry::spirv
