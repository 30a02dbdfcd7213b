// Asks an installation of gcc or clang how it builds generated C, and which files that takes.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "service/tools/c_recipe.h"

namespace foldry::tools {

struct CToolchain {
  CRecipe recipe;
  // The compiler proper, the assembler if it is apart, and the linker.
  std::vector<std::string> programs;
  // The headers, and the compiler's own run-time library.
  std::vector<std::string> inputs;
  // Where a new file would take the place of one of those.
  std::vector<std::string> watched;
};

// `driver` is the compiler's path, with any arguments of the operator's. It runs about fifteen
// times, with `variables`, and never on a job's input.
absl::StatusOr<CToolchain> FindCToolchain(const Command& driver,
                                          const std::vector<std::string>& variables);

// All that decides the answer but the files, so that one which was kept is not taken for another.
std::string CToolchainQuestion(const std::vector<std::string>& arguments,
                               const std::vector<std::string>& variables);

}  // namespace foldry::tools
