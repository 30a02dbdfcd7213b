#include "service/base/files.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <optional>
#include <system_error>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "service/base/environment.h"
#include "service/base/interrupts.h"
#include "service/base/paths.h"
#include "service/base/replacement.h"

namespace foldry {
namespace {

absl::Status CannotRead() { return Invalid("cannot read it: ", ErrnoText()); }

}  // namespace

UniqueFd::~UniqueFd() {
  if (valid()) close(fd_);
}

std::string ErrnoText() { return std::generic_category().message(errno); }

absl::Status CannotWrite() { return Invalid("cannot write it: ", ErrnoText()); }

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

absl::StatusOr<FileId> FindRegularFile(const std::string& path) {
  const auto is_special = [] { return Invalid("it is not a regular file"); };
  if ((IsWithin(path, "/dev") && !IsWithin(path, "/dev/shm")) || IsWithin(path, "/proc")) {
    return is_special();
  }
  // O_PATH, since opening a pipe would wake its writer.
  const open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_MAGICLINKS};
  const UniqueFd file(
      static_cast<int>(syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how)));
  if (!file.valid() && (errno == ENOENT || errno == ENOTDIR)) {
    return absl::NotFoundError("there is no such file");
  }
  struct stat info {};
  if (!file.valid() || fstat(file.get(), &info) != 0) return CannotRead();
  if (S_ISDIR(info.st_mode)) return absl::FailedPreconditionError("it is a folder");
  if (!S_ISREG(info.st_mode)) return is_special();
  return FileId{info.st_dev, info.st_ino};
}

absl::Status WriteAll(int fd, absl::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return CannotWrite();
    if (written > 0) bytes.remove_prefix(written);
  }
  return absl::OkStatus();
}

absl::Status WriteFileInPlace(const std::string& path, absl::string_view bytes) {
  // A pipe may block for ever, and Ctrl-C must still work then.
  std::optional<Uninterrupted> until_written;
  if (struct stat info{}; stat(path.c_str(), &info) != 0 || S_ISREG(info.st_mode)) {
    until_written.emplace();
  }
  UniqueFd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file.valid()) return CannotWrite();
  FOLDRY_RETURN_IF_ERROR(WriteAll(file.get(), bytes));
  return close(file.Release()) == 0 ? absl::OkStatus() : CannotWrite();
}

UniqueFd MemoryFile(absl::string_view bytes) {
  UniqueFd file(memfd_create("foldry", MFD_CLOEXEC));
  if (!WriteAll(file.get(), bytes).ok() || lseek(file.get(), 0, SEEK_SET) != 0) return {};
  return file;
}

absl::StatusOr<std::string> ReadFrom(const UniqueFd& file, size_t max_bytes) {
  struct stat info {};
  if (fstat(file.get(), &info) != 0) return CannotRead();
  std::string bytes(std::min<size_t>(info.st_size, max_bytes), '\0');
  if (pread(file.get(), bytes.data(), bytes.size(), 0) != std::ssize(bytes)) return CannotRead();
  return bytes;
}

// Writes a file that has no name yet, and then gives it one. That takes a third less time than a
// rename, and a kill leaves nothing behind.
bool CreateWhole(int base, const char* path, absl::string_view bytes) {
  const std::string folder = absl::StrCat(FolderPart(path), ".");
  const UniqueFd file(openat(base, folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666));
  if (!file.valid() || !WriteAll(file.get(), bytes).ok()) return false;
  // Before Linux 6.10 the shorter way is only for root.
  return linkat(file.get(), "", base, path, AT_EMPTY_PATH) == 0 ||
         linkat(AT_FDCWD, absl::StrCat("/proc/self/fd/", file.get()).c_str(), base, path,
                AT_SYMLINK_FOLLOW) == 0;
}

absl::Status WriteFileAtomically(const std::string& path, absl::string_view bytes) {
  if (path == "-" || path == "/dev/stdout") return WriteAll(STDOUT_FILENO, bytes);
  struct stat info {};
  if (lstat(path.c_str(), &info) != 0) {
    return CreateWhole(AT_FDCWD, path.c_str(), bytes) ? absl::OkStatus()
                                                      : Replacement(path).Commit(bytes);
  }
  if (S_ISREG(info.st_mode)) return Replacement(path).Commit(bytes);

  const bool exists = stat(path.c_str(), &info) == 0;
  if (exists && !S_ISREG(info.st_mode)) return WriteFileInPlace(path, bytes);
  if (!exists && errno != ENOENT) return CannotWrite();
  std::error_code error;
  const std::filesystem::path target = std::filesystem::read_symlink(path, error);
  if (error) return Invalid("cannot write it: ", error.message());
  return WriteFileAtomically(std::filesystem::path(path).parent_path() / target, bytes);
}

std::string FindCompanion(absl::string_view name) {
  const auto from = [&](const std::string& folder) -> std::string {
    for (const char* step : {"/", "/../libexec/foldry/"}) {
      std::string path = absl::StrCat(folder, step, name);
      if (access(path.c_str(), X_OK) == 0) return path;
    }
    return "";
  };
  std::error_code error;
  std::string found = from(std::filesystem::read_symlink("/proc/self/exe", error).parent_path());
  if (!found.empty()) return found;
  for (const std::string& folder : Environment::Own().Folders("PATH")) {
    if (found.empty()) found = from(folder);
  }
  return found;
}

}  // namespace foldry
