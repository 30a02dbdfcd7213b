#include "service/pool/program.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"
#include "service/worker/protocol.h"

namespace foldry::pool {
namespace {

// The descriptor through which the child executes the program.
constexpr int kProgramFd = 3;

}  // namespace

absl::StatusOr<Program> Program::Open(const std::string& path) {
  const std::string found = path.empty() ? FindCompanion("foldry-worker") : path;
  if (access(found.c_str(), X_OK) == 0) {
    const UniqueFd opened(open(found.c_str(), O_RDONLY | O_CLOEXEC));
    // Above the descriptors that Spawn replaces.
    UniqueFd file(fcntl(opened.get(), F_DUPFD_CLOEXEC, worker::kMailboxesFd + 1));
    if (file.valid()) return Program(found, std::move(file));
  }
  return absl::FailedPreconditionError(
      path.empty() ? "foldry-worker is neither beside this program nor on PATH; install it, or "
                     "name it with --worker-program"
                   : absl::StrCat("cannot run --worker-program ", path, ": ", ErrnoText()));
}

absl::StatusOr<Digest> Program::Hash() const {
  Hasher hasher;
  std::string buffer(size_t{64} << 10, '\0');
  for (off_t offset = 0;;) {
    const ssize_t count = pread(file_.get(), buffer.data(), buffer.size(), offset);
    if (count == 0) return hasher.Finish();
    if (count < 0) return Invalid("cannot read ", path_, ": ", ErrnoText());
    hasher.Add({buffer.data(), static_cast<size_t>(count)});
    offset += count;
  }
}

absl::StatusOr<pid_t> Program::Spawn(const UniqueFd& socket, const UniqueFd& mailboxes,
                                     uint64_t memory_bytes) const {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  const absl::Cleanup destroy = [&] {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  };
  posix_spawn_file_actions_adddup2(&actions, socket.get(), STDIN_FILENO);
  if (mailboxes.valid()) {
    posix_spawn_file_actions_adddup2(&actions, mailboxes.get(), worker::kMailboxesFd);
  }
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, file_.get(), kProgramFd);
  posix_spawn_file_actions_addclosefrom_np(&actions,
                                           worker::kMailboxesFd + (mailboxes.valid() ? 1 : 0));

  // Its own group keeps a terminal's Ctrl-C from it while the server drains.
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::string name = path_;
  std::string memory = absl::StrCat(memory_bytes);
  const std::array<char*, 3> arguments = {name.data(), memory.data(), nullptr};
  const std::string program = absl::StrCat("/proc/self/fd/", kProgramFd);
  pid_t pid = 0;
  errno = posix_spawn(&pid, program.c_str(), &actions, &attributes, arguments.data(), environ);
  if (errno != 0) {
    return absl::UnavailableError(absl::StrCat("cannot start ", path_, ": ", ErrnoText()));
  }
  return pid;
}

}  // namespace foldry::pool
