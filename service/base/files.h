// Whole-file reads and writes, and where Foldry's own files are. Errors give the cause, and the
// caller adds the file's name.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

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

// Tells one file from every other, by whatever path it was reached.
using FileId = std::pair<uint64_t, uint64_t>;

// For a path that another process means. NOT_FOUND if there is nothing, FAILED_PRECONDITION for a
// folder, and another error for all but a regular file that every process reaches by that path:
// /dev/stdin, for one, is not.
absl::StatusOr<FileId> FindRegularFile(const std::string& path);

// A reader sees the old file or the new one, never a part. "-" is standard output, and a symbolic
// link is followed. Devices, pipes and files that can be written but not replaced are written in
// place. Thread-safe.
absl::Status WriteFileAtomically(const std::string& path, absl::string_view bytes);

// The same for a file that does not exist yet, by its path from the descriptor `base`. Returns
// false, and leaves nothing, if the name is taken, the write fails, or the file system cannot do
// it.
bool CreateWhole(int base, const char* path, absl::string_view bytes);

// Writes as a compiler does: an existing file is emptied, and keeps its owner and its links.
absl::Status WriteFileInPlace(const std::string& path, absl::string_view bytes);

absl::Status WriteAll(int fd, absl::string_view bytes);

// A file that exists only in memory, read from its start. It is not valid if none can be made.
UniqueFd MemoryFile(absl::string_view bytes = {});

// The first `max_bytes` of an open regular file, wherever its offset stands.
absl::StatusOr<std::string> ReadFrom(const UniqueFd& file, size_t max_bytes);

// The text of `errno`.
std::string ErrnoText();
// The error for a write that has just failed, with that text.
absl::Status CannotWrite();

// The path of a program that comes with Foldry: beside the running one, where an installation has
// it, or likewise from a folder of PATH. Empty if there is none.
std::string FindCompanion(absl::string_view name);

}  // namespace foldry
