// The commands that turn generated C into a shared library, with one installation of gcc or clang.
//
// The compiler's driver never sees a job. It is asked once what it would run, and a worker then
// runs those programs itself, one after another, on files in memory. So a build needs no temporary
// folder and no fork, and a driver may be a script: all that it decides is in these commands.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "service/tools/process.h"

namespace foldry::tools {

// A program's absolute path and its arguments. It reads kInputName and writes kOutputName.
using Command = std::vector<std::string>;

struct CRecipe {
  // FAILED_PRECONDITION unless it builds for this platform.
  absl::Status Check(absl::string_view wanted_target, absl::string_view cpu_level) const;

  std::string Serialize() const;
  static CRecipe Parse(absl::string_view bytes);

  std::string target;
  // By CPU level. The first takes C, and the last gives the library.
  std::map<std::string, std::vector<Command>, std::less<>> commands;
  // Empty libraries with the names of the C library's. Each command gets them as its extra files.
  std::vector<std::string> stubs;
};

// Passes `input` through the commands. `invocation` has all else that each gets. ABORTED if a
// program fails, and OUT_OF_RANGE if that is for lack of memory.
absl::StatusOr<std::string> RunCommands(absl::Span<const Command> commands, std::string input,
                                        const Invocation& invocation);

}  // namespace foldry::tools
