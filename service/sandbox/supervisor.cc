#include "service/sandbox/supervisor.h"

#include <fcntl.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/base/status.h"
#include "service/base/paths.h"
#include "service/sandbox/filter.h"

namespace foldry::sandbox {
namespace {

constexpr size_t kMostOutputs = 256;
constexpr size_t kMostOutputBytes = size_t{512} << 20;
constexpr int kMostTurns = 1 << 16;
constexpr std::optional<int64_t> kLeaveToKernel = std::nullopt;

std::string RealPath(const std::string& path) {
  std::error_code error;
  return std::filesystem::canonical(path, error);
}

// As libm.so and libm.so.6 are.
bool IsLibraryName(absl::string_view name) {
  const size_t at = name.rfind(".so.");
  return absl::EndsWith(name, ".so") ||
         (at != name.npos && at + 4 < name.size() && absl::ascii_isdigit(name[at + 4]));
}

absl::Status TooMuchText() {
  return absl::AbortedError("the compiler printed more than the limit of 1 MiB");
}

uint64_t SizeOf(const UniqueFd& file) {
  struct stat status {};
  fstat(file.get(), &status);
  return status.st_size;
}

}  // namespace

std::vector<std::string> OwnFiles(const tools::Snapshot& tool) {
  std::vector<std::string> files = tool.files;
  files.emplace_back("/etc/ld.so.cache");
  return files;
}

Supervisor::Supervisor(const tools::Snapshot& tool, const ToolJob& job,
                       std::array<const UniqueFd*, 2> streams)
    : tool_(tool), streams_(streams), files_(job, result_.tool), own_files_{"/proc/self/exe"} {
  for (const std::string& file : OwnFiles(tool)) {
    for (const std::string& path : {Normalized(file), RealPath(file)}) {
      own_files_.insert(path);
      own_names_.emplace(FileName(path));
      own_folders_.insert(Normalized(FolderPart(path)));
      files_.AddFoldersAbove(path);
    }
  }
}

absl::Status Supervisor::AnswerNext(const UniqueFd& listener) {
  listener_ = listener.get();
  call_ = {};
  // It fails if a signal has ended the call meanwhile.
  if (ioctl(listener_, SECCOMP_IOCTL_NOTIF_RECV, &call_) != 0) return absl::OkStatus();
  FOLDRY_ASSIGN_OR_RETURN(const std::optional<int64_t> answer, Dispatch());
  seccomp_notif_resp response{.id = call_.id};
  if (!answer) {
    response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  } else if (*answer < 0) {
    response.error = static_cast<int32_t>(*answer);
  } else {
    response.val = *answer;
  }
  ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &response);
  return files_.CheckRecord();
}

Supervisor::Answer Supervisor::Dispatch() {
  const auto number = [&](size_t at) { return static_cast<int>(call_.data.args[at]); };
  switch (call_.data.nr) {
    case SCMP_SYS(open):
      return Open(0, number(1));
    case SCMP_SYS(openat):
      return Open(1, number(2));
    case SCMP_SYS(stat):
      return Stat(0, true);
    case SCMP_SYS(lstat):
      return Stat(0, false);
    case SCMP_SYS(newfstatat):
      return Stat(1, (number(3) & AT_SYMLINK_NOFOLLOW) == 0);
    case SCMP_SYS(access):
      return Access(0);
    case SCMP_SYS(faccessat):
      return Access(1);
    case SCMP_SYS(readlink):
      return ReadLink(0);
    case SCMP_SYS(readlinkat):
      return ReadLink(1);
    case SCMP_SYS(getcwd): {
      const absl::string_view folder(files_.working_folder().c_str(),
                                     files_.working_folder().size() + 1);
      return folder.size() > call_.data.args[1] ? -ERANGE : Reply(0, folder, std::ssize(folder));
    }
    case SCMP_SYS(write):
    case SCMP_SYS(writev):
      return number(0) == STDIN_FILENO ? -EBADF : Write(number(0) == STDOUT_FILENO ? 0 : 1);
    case SCMP_SYS(uname):
      return kLeaveToKernel;
    case SCMP_SYS(execve):
      // The first is our own, which starts the compiler.
      if (!std::exchange(has_started_, true)) return kLeaveToKernel;
      break;
    default:
      break;
  }
  const std::string name = SystemCallName(call_.data.nr);
  if (name.empty()) return -ENOSYS;
  return Forbidden(absl::StrCat("made the system call ", name));
}

absl::StatusOr<std::string> Supervisor::PathArgument(size_t at) const {
  // A read stops at the first piece that is not mapped, so no piece may cross a page.
  constexpr uint64_t kPageBytes = 4096;
  const uint64_t address = call_.data.args[at];
  const uint64_t first = kPageBytes - address % kPageBytes;
  std::string path(first + kPageBytes, '\0');
  const iovec ours{path.data(), path.size()};
  const std::array<iovec, 2> theirs = {{{reinterpret_cast<void*>(address), first},
                                        {reinterpret_cast<void*>(address + first), kPageBytes}}};
  const ssize_t count =
      process_vm_readv(static_cast<pid_t>(call_.pid), &ours, 1, theirs.data(), theirs.size(), 0);
  if (count < 0) return absl::AbortedError("cannot read the compiler's memory: " + ErrnoText());
  path.resize(std::min<size_t>(path.find('\0'), PATH_MAX));
  const bool has_folder = at == 1 && static_cast<int>(call_.data.args[0]) != AT_FDCWD;
  if (has_folder && !path.empty() && !IsAbsolute(path)) return Forbidden("used an open folder");
  return path;
}

// The kernel's answer for such a path would tell whether the folder before a ".." exists.
bool Supervisor::ClimbsElsewhere(absl::string_view path) const {
  for (size_t at = path.find("/../"); at != path.npos; at = path.find("/../", at + 1)) {
    const std::string left = Normalized(path.substr(0, at + 1));
    const auto is_below = [&](const std::string& folder) { return IsWithin(folder, left); };
    if (std::none_of(own_folders_.begin(), own_folders_.end(), is_below)) return true;
  }
  return false;
}

absl::StatusOr<Supervisor::Found> Supervisor::LookUp(const std::string& path) {
  if (path.empty()) return Found{Kind::kMissing};
  const std::string resolved = files_.Resolve(path);
  // First, so that no job can stand in for a library. Only an absolute path means the same to the
  // kernel as to us.
  const bool may_be_own = IsAbsolute(path) && !ClimbsElsewhere(path);
  if (may_be_own && own_files_.contains(resolved)) return Found{Kind::kOwn};
  if (absl::StartsWith(resolved, "/etc/ld.so.")) return Found{Kind::kMissing};
  for (const auto& file : written_) {
    if (files_.Resolve(file.first) == resolved) return Forbidden("looked at a file that it wrote");
  }
  if (const std::optional<absl::string_view> bytes = files_.Find(path)) {
    if (absl::StartsWith(*bytes, "\177ELF")) return Forbidden("looked at a program of the job's");
    return Found{Kind::kFile, *bytes};
  }
  if (files_.IsFolder(path)) return Found{Kind::kFolder};

  // Where a library is not in a folder, the loader asks whether the folder is there.
  const absl::string_view name = FileName(resolved);
  const std::string folder = Normalized(FolderPart(resolved));
  const bool is_library = IsAbsolute(path) && IsLibraryName(name);
  if (is_library) library_folder_ = folder;
  // The client cannot know what the compiler would find in its own installation. We can.
  if (may_be_own && (is_library ? own_folders_.contains(folder)
                                : std::ranges::count(tool_.plugin_folders, folder) > 0 &&
                                      resolved != library_folder_)) {
    const std::string real = RealPath(resolved);
    if (real.empty()) return Found{Kind::kMissing};
    if (own_files_.contains(real)) return Found{Kind::kOwn};
    return Forbidden(absl::StrCat("looked at ", name, ", which is not in its hash"));
  }
  const bool is_loaders = resolved == library_folder_ || (is_library && own_names_.contains(name));
  if (!is_loaders && name != tool_.info->adapter->unused_file && !IsWithin(resolved, "/sys")) {
    files_.RecordMissing(path);
  }
  return Found{Kind::kMissing};
}

Supervisor::Answer Supervisor::Open(size_t at, int flags) {
  FOLDRY_ASSIGN_OR_RETURN(const std::string path, PathArgument(at));
  if ((flags & (O_ACCMODE | O_CREAT | O_TRUNC)) != O_RDONLY) return Create(path, flags);
  FOLDRY_ASSIGN_OR_RETURN(const Found found, LookUp(path));
  if (found.kind == Kind::kOwn) return kLeaveToKernel;
  if (found.kind == Kind::kMissing) return -ENOENT;
  if (found.kind == Kind::kFolder) return Forbidden("opened a folder");
  return Give(MemoryFile(files_.Open(path).value_or("")), flags);
}

Supervisor::Answer Supervisor::Create(const std::string& path, int flags) {
  if ((flags & O_TRUNC) == 0) return Forbidden("added to a file");
  if (written_.size() == kMostOutputs) {
    return absl::OutOfRangeError(
        absl::StrCat("the compiler wrote more than ", kMostOutputs, " files"));
  }
  return Give(written_.emplace_back(path, MemoryFile()).second, flags);
}

Supervisor::Answer Supervisor::Give(const UniqueFd& file, int flags) const {
  const seccomp_notif_addfd request{.id = call_.id,
                                    .srcfd = static_cast<uint32_t>(file.get()),
                                    .newfd_flags = static_cast<uint32_t>(flags & O_CLOEXEC)};
  const int number = ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &request);
  // To fail the call instead would make the compiler blame the job.
  if (number < 0) return absl::AbortedError("cannot hand the compiler a file: " + ErrnoText());
  return number;
}

Supervisor::Answer Supervisor::Stat(size_t at, bool follows_links) {
  FOLDRY_ASSIGN_OR_RETURN(const std::string path, PathArgument(at));
  // This is how the C library makes an fstat.
  if (path.empty()) return kLeaveToKernel;
  FOLDRY_ASSIGN_OR_RETURN(const Found found, LookUp(path));
  if (found.kind == Kind::kOwn) return kLeaveToKernel;
  if (found.kind == Kind::kMissing) return -ENOENT;
  const bool is_link = !follows_links && !files_.LinkTarget(path).empty();
  struct stat status {};
  status.st_mode =
      found.kind == Kind::kFolder ? S_IFDIR | 0755 : (is_link ? S_IFLNK : S_IFREG) | 0644;
  status.st_nlink = 1;
  status.st_ino = std::hash<std::string>()(files_.Resolve(path));
  status.st_size = std::ssize(found.bytes);
  return Reply(at + 1, {reinterpret_cast<const char*>(&status), sizeof status}, 0);
}

Supervisor::Answer Supervisor::Access(size_t at) {
  FOLDRY_ASSIGN_OR_RETURN(const std::string path, PathArgument(at));
  FOLDRY_ASSIGN_OR_RETURN(const Found found, LookUp(path));
  if (found.kind == Kind::kOwn) return kLeaveToKernel;
  return found.kind == Kind::kMissing ? -ENOENT : 0;
}

Supervisor::Answer Supervisor::ReadLink(size_t at) {
  FOLDRY_ASSIGN_OR_RETURN(const std::string path, PathArgument(at));
  FOLDRY_ASSIGN_OR_RETURN(const Found found, LookUp(path));
  if (found.kind == Kind::kOwn) return kLeaveToKernel;
  if (found.kind == Kind::kMissing) return -ENOENT;
  const absl::string_view target = files_.LinkTarget(path).substr(0, call_.data.args[at + 2]);
  return target.empty() ? -EINVAL : Reply(at + 1, target, std::ssize(target));
}

// A build tool often reads both streams from one pipe, so their order is part of the result.
Supervisor::Answer Supervisor::Write(size_t stream) {
  const size_t current = result_.tool.turns_size() % 2;
  if (stream != current) {
    const uint64_t size = SizeOf(*streams_[current]);
    result_.tool.add_turns(size - std::exchange(counted_[current], size));
  }
  if (result_.tool.turns_size() > kMostTurns || SizeOf(*streams_[stream]) > kMostStreamBytes) {
    return TooMuchText();
  }
  return kLeaveToKernel;
}

Supervisor::Answer Supervisor::Reply(size_t at, absl::string_view bytes, int64_t result) const {
  const iovec ours{const_cast<char*>(bytes.data()), bytes.size()};
  const iovec theirs{reinterpret_cast<void*>(call_.data.args[at]), bytes.size()};
  const ssize_t count = process_vm_writev(static_cast<pid_t>(call_.pid), &ours, 1, &theirs, 1, 0);
  return count == std::ssize(bytes) ? result : -EFAULT;
}

absl::Status Supervisor::Forbidden(absl::string_view what) const {
  return absl::AbortedError(absl::StrCat(tool_.info->name, " ", what, ", and a job may not"));
}

absl::StatusOr<ToolResult> Supervisor::Finish() {
  v1::ToolOutput& tool = result_.tool;
  FOLDRY_ASSIGN_OR_RETURN(*tool.mutable_standard_output(),
                          ReadFrom(*streams_[0], kMostStreamBytes + 1));
  FOLDRY_ASSIGN_OR_RETURN(*tool.mutable_standard_error(),
                          ReadFrom(*streams_[1], kMostStreamBytes + 1));
  if (std::max(tool.standard_output().size(), tool.standard_error().size()) > kMostStreamBytes) {
    return TooMuchText();
  }
  for (const auto& file : written_) {
    if (result_.artifact.size() + SizeOf(file.second) > kMostOutputBytes) {
      return absl::OutOfRangeError("the compiler wrote more than the limit of 512 MiB");
    }
    FOLDRY_ASSIGN_OR_RETURN(const std::string bytes, ReadFrom(file.second, kMostOutputBytes));
    result_.AddOutput(file.first, bytes);
  }
  return std::move(result_);
}

}  // namespace foldry::sandbox
