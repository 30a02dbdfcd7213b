// Takes the file system away from a process, with Linux's Landlock.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"

namespace foldry::sandbox {

// FAILED_PRECONDITION, with what is lacking, unless this kernel has Landlock and seccomp for us.
absl::Status CheckKernel();

// From now on the calling process can read and run `files`, and can open, make and remove no other.
// Returns false if the kernel refuses.
bool KeepOnly(absl::Span<const std::string> files);

}  // namespace foldry::sandbox
