// The Khronos programs: those under .tools/khronos, or else those on PATH. When one refuses its
// input, the status holds what it printed.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace foldry::test {

using Flags = std::vector<std::string>;

// spirv-as.
absl::StatusOr<std::string> Assemble(absl::string_view text,
                                     const Flags& flags = {"--target-env", "vulkan1.2"});

// spirv-dis, with friendly names and without indentation.
absl::StatusOr<std::string> Disassemble(absl::string_view module, const Flags& flags = {});

// spirv-val.
absl::Status Validate(absl::string_view module,
                      const Flags& flags = {"--target-env", "vulkan1.3", "--scalar-block-layout"});

// glslc, unoptimised. It compiles a compute shader for Vulkan 1.2 unless the flags say otherwise.
absl::StatusOr<std::string> CompileGlsl(absl::string_view text, const Flags& flags = {});

// spirv-opt.
absl::StatusOr<std::string> Optimize(absl::string_view module, const Flags& flags = {"-O"});

}  // namespace foldry::test
