// Runs a program to its end, with files that exist only in memory.
#pragma once

#include <sys/types.h>

#include <functional>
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
  // NAME=VALUE. Nothing of our own environment is passed on.
  std::vector<std::string> variables;
  absl::string_view input;
  std::vector<std::string> extra_files;
  // By default a folder in which a relative name finds only descriptors, and can make no file.
  std::string folder = "/proc/self/fd";
  // Called in the child, whose program does not start unless it returns true. Only a caller with
  // one thread may set it.
  std::function<bool()> confine;
};

// UNAVAILABLE if the program cannot start, and INTERNAL if a signal ends it. It is the caller's
// child, in its process group and under its resource limits, and dies with the calling thread.
absl::StatusOr<ToolRun> RunProcess(Invocation invocation);

// In a child that is about to become a tool: it dies with `parent`, and gets every signal.
void AttachToParent(pid_t parent);

// INTERNAL if the wait status is that of a program which a signal ended.
absl::Status CheckNotKilled(absl::string_view program, int wait_status, absl::string_view messages);

// Whether a run ended with the tool's own verdict on its input, so that another would end alike. A
// failure counts only if the tool reported an error, and did not speak of memory or of the disk.
bool IsVerdict(int exit_status, absl::string_view output, absl::string_view errors);

}  // namespace foldry::tools
