// `foldry spirv-opt`, and foldry under the name spirv-opt.
#pragma once

#include <string>
#include <vector>

namespace foldry::cli {

// Takes spirv-opt's own arguments, and returns its exit status.
int RunSpirvOptCommand(const std::vector<std::string>& arguments);

}  // namespace foldry::cli
