// What this process may use of the machine, and what it does use.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

namespace foldry {

// Both take the tightest limit of this process's control groups and their parents, in version 1 or
// 2. `root` is the folder that holds `proc` and `sys`.

// The cores that this process may run on, or its CPU quota rounded up if that is less.
uint32_t AvailableCores(const std::string& root = "");
// The machine's memory, or the limit if that is less.
uint64_t AvailableMemory(const std::string& root = "");

// Resident memory, without the pages of programs and libraries, which all processes share. A
// process that has gone holds 0.
uint64_t PrivateBytes(pid_t process);
uint64_t PrivateBytesWithDescendants(pid_t process);

uint64_t OpenFiles();
uint64_t MaxFiles();

}  // namespace foldry
