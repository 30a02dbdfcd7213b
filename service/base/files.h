// Whole-file reads and writes, and where Foldry's own files are. Errors give the cause, and the
// caller adds the file's name.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace foldry {

// Owns a file descriptor.
class UniqueFd {
 public:
  UniqueFd() = default;
  explicit UniqueFd(int fd) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(other.Release()) {}
  UniqueFd& operator=(UniqueFd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~UniqueFd();

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }
  int Release() { return std::exchange(fd_, -1); }

 private:
  int fd_ = -1;
};

// "-" is standard input. OUT_OF_RANGE past `max_bytes`, without reading a regular file.
absl::StatusOr<std::string> ReadFile(const std::string& path, uint64_t max_bytes = 1U << 30);

// A file that a person wrote, without its byte-order mark and with LF for CRLF. Unlike the others,
// its errors name the file.
absl::StatusOr<std::string> ReadTextFile(const std::string& path);

// A reader sees the old file or the new one, never a part. "-" is standard output; devices and
// pipes are written in place, and a symbolic link is followed. Thread-safe.
absl::Status WriteFileAtomically(const std::string& path, absl::string_view bytes);

// The text of `errno`.
std::string ErrnoText();

// The folder of the running program.
std::string OwnFolder();

// Where a file that comes with Foldry stands, in a build and in an installation, if `foldry` is in
// `folder`.
std::vector<std::string> CompanionPaths(const std::string& folder, absl::string_view name);

}  // namespace foldry
