#include "service/base/replacement.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <limits>
#include <utility>

#include "core/base/status.h"
#include "service/base/paths.h"

namespace foldry {
namespace {

// The folder is closed to this user, or the file is another user's in /tmp, or a mount point.
bool FolderForbids() {
  return errno == EACCES || errno == EPERM || errno == EROFS || errno == EBUSY;
}

// Beside `path`, since a rename cannot cross file systems. Containers that share a folder may share
// process ids too, so the name is random.
std::string TemporaryName(const std::string& path) {
  static std::atomic<uint64_t> next = [] {
    // std::random_device asks the processor what it can do, which is slow in a virtual machine.
    uint64_t first = 0;
    return getentropy(&first, sizeof first) == 0 ? first : static_cast<uint64_t>(getpid()) << 32;
  }();
  return absl::StrCat(FolderPart(path), ".foldry-", absl::Hex(next++), ".tmp");
}

// Network file systems report a full disk only here.
absl::Status Close(UniqueFd& file) {
  return close(file.Release()) == 0 ? absl::OkStatus() : CannotWrite();
}

// The room is claimed first, so that a full disk leaves the old contents.
absl::Status Overwrite(const std::string& path, absl::string_view bytes) {
  UniqueFd file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file.valid()) return CannotWrite();
  if (fallocate(file.get(), FALLOC_FL_KEEP_SIZE, 0, std::ssize(bytes)) != 0 &&
      (errno == ENOSPC || errno == EDQUOT)) {
    return CannotWrite();
  }
  if (ftruncate(file.get(), std::ssize(bytes)) != 0) return CannotWrite();
  FOLDRY_RETURN_IF_ERROR(WriteAll(file.get(), bytes));
  return Close(file);
}

}  // namespace

Replacement::Replacement(std::string path) : path_(std::move(path)) {
  struct stat old {};
  path_exists_ = lstat(path_.c_str(), &old) == 0;
  if (path_ == "-" || (path_exists_ && !S_ISREG(old.st_mode))) {
    open_error_ = EINVAL;
    return;
  }
  std::string name = TemporaryName(path_);
  file_ = UniqueFd(open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!valid()) {
    open_error_ = errno;
    return;
  }
  temporary_ = std::move(name);
  if (path_exists_) fchmod(file_.get(), old.st_mode & 0777);
}

Replacement::~Replacement() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void Replacement::Append(absl::string_view bytes) {
  if (ok()) status_ = WriteAll(file_.get(), bytes);
}

absl::Status Replacement::Commit(absl::string_view bytes) {
  if (!valid()) {
    errno = open_error_;
    if (errno == ENOENT) return Invalid("its folder does not exist; make that first");
    return path_exists_ && FolderForbids() ? Overwrite(path_, bytes) : CannotWrite();
  }
  Append(bytes);
  FOLDRY_RETURN_IF_ERROR(status_);
  FOLDRY_RETURN_IF_ERROR(Close(file_));
  if (rename(temporary_.c_str(), path_.c_str()) == 0) {
    temporary_.clear();
    return absl::OkStatus();
  }
  if (!path_exists_ || !FolderForbids()) return CannotWrite();
  // The permissions that it was given need not let us read.
  chmod(temporary_.c_str(), 0600);
  FOLDRY_ASSIGN_OR_RETURN(const std::string whole,
                          ReadFile(temporary_, std::numeric_limits<uint64_t>::max()));
  return Overwrite(path_, whole);
}

}  // namespace foldry
