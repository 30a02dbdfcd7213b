// The foldry-worker program on disk.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "service/base/files.h"
#include "service/cache/digest.h"

namespace foldry::pool {

// Holds the file open, and hashes and starts that very file. So an upgrade on disk never puts new
// code behind the old build identity. Thread-safe.
class Program {
 public:
  // An empty `path` looks beside the running program, in ../libexec/foldry, and on PATH.
  static absl::StatusOr<Program> Open(const std::string& path);

  // The build identity: the SHA-256 of the file, which holds the whole compiler.
  absl::StatusOr<Digest> Hash() const;

  // Starts a worker in a process group of its own, with `socket` as its standard input. It is
  // killed when the calling thread ends. `mailboxes` need not be valid.
  absl::StatusOr<pid_t> Spawn(const UniqueFd& socket, const UniqueFd& mailboxes,
                              uint64_t memory_bytes) const;

 private:
  Program(std::string path, UniqueFd file) : path_(std::move(path)), file_(std::move(file)) {}

  std::string path_;
  UniqueFd file_;
};

}  // namespace foldry::pool
