// Runs a program to its end, with files that exist only in memory.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace foldry::tools {

// The names under which the program finds `input`, and may leave a file.
inline constexpr absl::string_view kInputName = "/proc/self/fd/3";
inline constexpr absl::string_view kOutputName = "/proc/self/fd/4";

// The name under which it finds Invocation::extra_files[index].
std::string ExtraFileName(size_t index);
inline constexpr size_t kMostExtraFiles = 16;

// Set for every tool, so that a "spirv-opt" that leads back to foldry is an error and not a loop.
inline constexpr const char* kInsideToolVariable = "FOLDRY_INSIDE_TOOL";

// All that a run did.
struct ToolRun {
  int exit_status = 0;
  // The output file, unless the tool left it empty.
  std::optional<std::string> module;
  // The first MiB of each.
  std::string standard_output;
  std::string standard_error;
};

struct Invocation {
  std::string program;
  std::vector<std::string> arguments;
  // NAME=VALUE. Of our own environment, only PATH and LD_LIBRARY_PATH are passed on.
  std::vector<std::string> environment;
  absl::string_view input;
  std::vector<std::string> extra_files;
};

// UNAVAILABLE if the program cannot start, and INTERNAL if a signal ends it. It is the caller's
// child, in its process group and under its resource limits, and dies with the calling thread.
absl::StatusOr<ToolRun> RunProcess(Invocation invocation);

}  // namespace foldry::tools
