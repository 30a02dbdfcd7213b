#include "service/base/files.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"

namespace foldry {
namespace {

absl::Status CannotRead() { return Invalid("cannot read it: ", ErrnoText()); }
absl::Status CannotWrite() { return Invalid("cannot write it: ", ErrnoText()); }

absl::Status WriteAll(int fd, absl::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return CannotWrite();
    if (written > 0) bytes.remove_prefix(written);
  }
  return absl::OkStatus();
}

// Beside `path`, since a rename cannot cross file systems. Containers that share a folder may share
// process ids too, so the name is random.
std::string TemporaryName(const std::string& path) {
  static std::atomic<uint64_t> next = [] {
    // std::random_device asks the processor what it can do, which is slow in a virtual machine.
    uint64_t first = 0;
    return getentropy(&first, sizeof first) == 0 ? first : static_cast<uint64_t>(getpid()) << 32;
  }();
  return absl::StrCat(path.substr(0, path.rfind('/') + 1), ".foldry-", absl::Hex(next++), ".tmp");
}

absl::Status Replace(const std::string& path, absl::string_view bytes, const struct stat* old) {
  const std::string temporary = TemporaryName(path);
  UniqueFd file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file.valid() && errno == ENOENT)
    return Invalid("its folder does not exist; make that first");
  if (!file.valid()) return CannotWrite();
  if (old != nullptr) fchmod(file.get(), old->st_mode & 0777);
  absl::Status status = WriteAll(file.get(), bytes);
  // Network file systems report a full disk only at the close.
  if (status.ok() && (close(file.Release()) != 0 || rename(temporary.c_str(), path.c_str()) != 0)) {
    status = CannotWrite();
  }
  if (!status.ok()) unlink(temporary.c_str());
  return status;
}

}  // namespace

UniqueFd::~UniqueFd() {
  if (valid()) close(fd_);
}

std::string ErrnoText() { return std::generic_category().message(errno); }

absl::StatusOr<std::string> ReadFile(const std::string& path, uint64_t max_bytes) {
  const UniqueFd file(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                  : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat info {};
  if (!file.valid() || fstat(file.get(), &info) != 0) return CannotRead();
  const auto expected = static_cast<uint64_t>(S_ISREG(info.st_mode) ? info.st_size : 0);

  std::string bytes;
  size_t size = 0;
  while (std::max<uint64_t>(size, expected) <= max_bytes) {
    if (size == bytes.size()) bytes.resize(std::max<uint64_t>({expected + 1, 2 * size, 256}));
    const ssize_t count = read(file.get(), bytes.data() + size, bytes.size() - size);
    if (count < 0 && errno != EINTR) return CannotRead();
    if (count > 0) size += count;
    // A regular file that gave its size, though asked for more, has ended.
    if (count == 0 || (expected > 0 && size == expected)) {
      bytes.resize(size);
      return bytes;
    }
  }
  return absl::OutOfRangeError(
      absl::StrCat("it is larger than the limit of ", max_bytes, " bytes"));
}

absl::StatusOr<std::string> ReadTextFile(const std::string& path) {
  const absl::StatusOr<std::string> bytes = ReadFile(path);
  if (!bytes.ok()) return Invalid(path, ": ", bytes.status().message());
  if (absl::StrContains(*bytes, '\0')) {
    return Invalid(path, ": it is UTF-16 or binary; save it as UTF-8 text");
  }
  return absl::StrReplaceAll(absl::StripPrefix(*bytes, "\xEF\xBB\xBF"),
                             {{"\r\n", "\n"}, {"\r", "\n"}});
}

absl::Status WriteFileAtomically(const std::string& path, absl::string_view bytes) {
  if (path == "-" || path == "/dev/stdout") return WriteAll(STDOUT_FILENO, bytes);
  struct stat info {};
  if (lstat(path.c_str(), &info) != 0) return Replace(path, bytes, nullptr);
  if (S_ISREG(info.st_mode)) return Replace(path, bytes, &info);

  const bool exists = stat(path.c_str(), &info) == 0;
  if (exists && !S_ISREG(info.st_mode)) {
    const UniqueFd device(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    return device.valid() ? WriteAll(device.get(), bytes) : CannotWrite();
  }
  if (!exists && errno != ENOENT) return CannotWrite();
  std::error_code error;
  const std::filesystem::path target = std::filesystem::read_symlink(path, error);
  if (error) return Invalid("cannot write it: ", error.message());
  return WriteFileAtomically(std::filesystem::path(path).parent_path() / target, bytes);
}

std::string OwnFolder() {
  std::error_code error;
  return std::filesystem::read_symlink("/proc/self/exe", error).parent_path();
}

std::vector<std::string> CompanionPaths(const std::string& folder, absl::string_view name) {
  return {absl::StrCat(folder, "/", name), absl::StrCat(folder, "/../libexec/foldry/", name)};
}

}  // namespace foldry
