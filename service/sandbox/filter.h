// The system calls that a compiler may make, as a seccomp filter on the calling process. It may
// compute, start threads and use the descriptors that it has. It can reach no socket and no other
// process.
#pragma once

#include <string>

#include "service/base/files.h"

namespace foldry::sandbox {

// For a child that is about to become a compiler. Every other call waits for a supervisor that
// holds the returned descriptor, and so does a write to standard output or error. The child may
// send that descriptor over `handover`. It is not valid if the kernel refuses.
UniqueFd FilterForSupervisor(int handover);

// For a process that holds a compiler's library, and talks over sockets that it has. Any other call
// kills it. Returns false if the kernel refuses.
bool FilterForLibrary();

// For a child that is about to become one program of a C toolchain. It may also name files, which
// leaves them to Landlock. Any other call fails. Returns false if the kernel refuses.
bool FilterForToolchain();

// For a child that is about to become any compiler: no core dump, and no file above 1 GiB.
void LimitFiles();

// Empty for a call that is newer than libseccomp.
std::string SystemCallName(int number);

}  // namespace foldry::sandbox
