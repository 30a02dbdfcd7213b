// Runs a compiler on a job's files, confined. It reads no file of this machine but its own, writes
// none, opens no socket and starts no other program.
#pragma once

#include "absl/status/statusor.h"
#include "service/sandbox/job_files.h"
#include "service/tools/tool.h"

namespace foldry::sandbox {

// The caller has one thread. The compiler is its child, in its process group and under its limits.
// Landlock is used where the kernel has it: whoever needs it asks CheckKernel first.
//
// An exit status of any value is a result. The errors are:
//   ABORTED       it did what a job may not, printed too much, or
//                  the kernel does not let us supervise it
//   OUT_OF_RANGE  it passed a limit on the files that it writes
//   INTERNAL      a signal ended it
absl::StatusOr<ToolResult> RunSupervised(const tools::Snapshot& tool, const ToolJob& job);

}  // namespace foldry::sandbox
