// Builds generated C into a shared library, confined. Each program reads only the files in the
// toolchain's hash, writes none, opens no socket and starts no process.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "service/tools/tool.h"

namespace foldry::sandbox {

// The caller has one thread, and the programs are its children, as for RunSupervised. The errors
// are those of tools::RunCommands, and UNAVAILABLE if the toolchain has changed since the snapshot.
absl::StatusOr<std::string> BuildLibrary(const tools::Snapshot& toolchain, absl::string_view target,
                                         absl::string_view cpu_level, std::string source);

}  // namespace foldry::sandbox
