// Runs other programs from tests.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace foldry::test {

// Starts a program, looked up on PATH, on these three descriptors. The caller waits for it.
absl::StatusOr<pid_t> Spawn(const std::vector<std::string>& command, int input, int output,
                            int errors);

// Returns the program's standard output. If it fails, the status holds all that it printed.
absl::StatusOr<std::string> RunProgram(const std::vector<std::string>& command,
                                       absl::string_view input = {});

// A file's bytes. A missing file is NOT_FOUND.
absl::StatusOr<std::string> ReadFile(const std::string& path);

}  // namespace foldry::test
