#include "service/shim/daemon_link.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <thread>

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "service/base/fields.h"
#include "service/base/paths.h"
#include "service/base/socket.h"

namespace foldry::shim {
namespace {

// Many heartbeats, since a machine in the middle of a build is slow to wake a thread.
constexpr int kSilenceMilliseconds = 4000;
constexpr int kLockMilliseconds = 2000;

// Not in the cache folder, which may be shared between machines, copied or deleted. Nor in TMPDIR,
// which differs from one build to the next.
std::string SocketFolder() { return absl::StrCat("/tmp/foldry-", geteuid()); }

// The daemon reads a command's files by their paths. So a command in a container or a chroot, where
// paths mean other files, has a daemon of its own. So has one with other hard limits, which a
// daemon inherits and cannot shed.
std::string SocketPath(const std::string& cache_dir) {
  struct stat mounts {};
  struct stat root {};
  stat("/proc/self/ns/mnt", &mounts);
  stat("/", &root);
  std::string identity =
      absl::StrCat(mounts.st_ino, " ", root.st_dev, " ", root.st_ino, " ", Normalized(cache_dir));
  for (const auto resource : {RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    absl::StrAppend(&identity, " ", limit.rlim_max);
  }
  return absl::StrCat(SocketFolder(), "/", absl::Hex(std::hash<std::string>()(identity)));
}

sockaddr_un AddressOf(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

absl::Status MakePrivateFolder(const std::string& path) {
  mkdir(path.c_str(), 0700);
  struct stat status {};
  if (lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
      (status.st_mode & 077) == 0) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      absl::StrCat(path, " must be a folder that only this user can enter; remove it"));
}

ucred PeerOf(int socket) {
  ucred peer{.uid = static_cast<uid_t>(-1)};
  socklen_t size = sizeof peer;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

// Settings travel with each request. These are only what the daemon itself needs.
std::vector<std::string> DaemonVariables(const Environment& environment) {
  std::vector<std::string> kept;
  for (const std::string& variable : environment.variables) {
    for (const char* start : {"PATH=", "LD_LIBRARY_PATH=", "GRPC_", "SSL_CERT_",
                              "TSAN_OPTIONS=", "FOLDRY_IDLE_TIMEOUT="}) {
      if (absl::StartsWith(variable, start)) kept.push_back(variable);
    }
  }
  return kept;
}

// The daemon keeps nothing of the build's: a pipe that it held would never close.
[[noreturn]] void BecomeDaemon(const std::string& program, int listener, char* const* words,
                               char* const* variables) {
  if (setsid() < 0 || fork() != 0) _exit(0);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  const int nowhere = open("/dev/null", O_RDWR);
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) dup2(nowhere, fd);
  dup2(listener, kListenerFd);
  fcntl(kListenerFd, F_SETFD, 0);
  closefrom(kListenerFd + 1);
  if (chdir("/") == 0) execve(program.c_str(), words, variables);
  _exit(1);
}

}  // namespace

std::string InstallationStamp() {
  std::string stamp;
  for (const char* name : {kServiceProgram, "foldry-worker"}) {
    struct stat status {};
    stat(FindCompanion(name).c_str(), &status);
    absl::StrAppend(&stamp, status.st_dev, " ", status.st_ino, " ", status.st_size, " ",
                    status.st_mtim.tv_sec, " ", status.st_mtim.tv_nsec, " ");
  }
  return stamp;
}

bool IsOwnUser(int socket) { return PeerOf(socket).uid == geteuid(); }

SocketFolderLock::SocketFolderLock(const std::string& socket_path)
    : folder_(
          open(std::string(FolderPart(socket_path)).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  // Its holder may have been stopped, so the wait has an end.
  for (int waited = 0; folder_.valid() && waited < kLockMilliseconds; ++waited) {
    held_ = flock(folder_.get(), LOCK_EX | LOCK_NB) == 0;
    if (held_ || errno != EWOULDBLOCK) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

// Closing would not do, while a child that has been forked still has the descriptor.
SocketFolderLock::~SocketFolderLock() { flock(folder_.get(), LOCK_UN); }

DaemonLink::DaemonLink(std::string cache_dir, const Environment& environment)
    : cache_dir_(std::move(cache_dir)),
      environment_(environment),
      socket_path_(SocketPath(cache_dir_)) {}

absl::StatusOr<UniqueFd> DaemonLink::Connect() const {
  UniqueFd link(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const sockaddr_un address = AddressOf(socket_path_);
  if (connect(link.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    if (errno == ENOENT || errno == ECONNREFUSED) return absl::NotFoundError("no daemon runs");
    return absl::UnavailableError(absl::StrCat("cannot reach ", socket_path_, ": ", ErrnoText()));
  }
  if (!IsOwnUser(link.get())) {
    return absl::PermissionDeniedError(absl::StrCat(socket_path_, " is another user's"));
  }
  return link;
}

// The socket listens before the daemon exists, so nobody has to wait for it to be ready.
absl::StatusOr<UniqueFd> DaemonLink::StartAndConnect() const {
  FOLDRY_RETURN_IF_ERROR(MakePrivateFolder(SocketFolder()));
  const SocketFolderLock lock(socket_path_);
  if (!lock.held()) return absl::UnavailableError(absl::StrCat("cannot lock ", SocketFolder()));
  if (absl::StatusOr<UniqueFd> link = Connect(); !absl::IsNotFound(link.status())) return link;
  unlink(socket_path_.c_str());
  const UniqueFd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_un address = AddressOf(socket_path_);
  if (bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    return absl::UnavailableError(
        absl::StrCat("cannot listen on ", socket_path_, ": ", ErrnoText()));
  }
  FOLDRY_RETURN_IF_ERROR(Spawn(listener));
  return Connect();
}

absl::Status DaemonLink::Spawn(const UniqueFd& listener) const {
  const std::string program = FindCompanion(kServiceProgram);
  const std::vector<std::string> words = {"foldry", "daemon", "run", "--cache-dir", cache_dir_};
  const std::vector<std::string> variables = DaemonVariables(environment_);
  const pid_t child = program.empty() ? -1 : fork();
  if (child < 0) return absl::UnavailableError(absl::StrCat("cannot start ", kServiceProgram));
  if (child == 0) {
    BecomeDaemon(environment_.Absolute(program), listener.get(), ExecList(words).data(),
                 ExecList(variables).data());
  }
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> DaemonLink::Exchange(const UniqueFd& socket,
                                                 absl::string_view message) {
  daemon_pid_ = PeerOf(socket.get()).pid;
  bool is_silent = false;
  const auto wait = [&](short events) {
    pollfd entry{.fd = socket.get(), .events = events};
    is_silent = poll(&entry, 1, kSilenceMilliseconds) == 0;
    return !is_silent;
  };
  if (SendMessage(socket.get(), message, wait) && wait(POLLIN)) {
    while (std::optional<std::string> reply = ReceiveMessage(socket.get(), wait)) {
      if (!reply->empty()) return *std::move(reply);
    }
  }
  if (!is_silent) return absl::AbortedError("the daemon ended without an answer");
  // If it ever wakes, it sees that its socket has gone, and ends. Another client that waited for it
  // may have put a new one there by now.
  const SocketFolderLock lock(socket_path_);
  if (const auto again = Connect(); !again.ok() || PeerOf(again->get()).pid == daemon_pid_) {
    unlink(socket_path_.c_str());
  }
  return absl::DeadlineExceededError("the daemon does not answer");
}

absl::StatusOr<std::string> DaemonLink::Ask(Request request, absl::string_view payload,
                                            bool may_start) {
  const std::string message = FieldWriter()
                                  .Number(static_cast<uint64_t>(request))
                                  .Text(InstallationStamp())
                                  .Text(payload)
                                  .Finish();
  absl::StatusOr<std::string> reply;
  for (int attempt = 0; attempt < 2; ++attempt) {
    absl::StatusOr<UniqueFd> socket = Connect();
    if (may_start && absl::IsNotFound(socket.status())) socket = StartAndConnect();
    FOLDRY_RETURN_IF_ERROR(socket.status());
    reply = Exchange(*socket, message);
    if (reply.ok() && *reply == kOutdatedReply)
      reply = absl::AbortedError("the daemon is outdated");
    if (!absl::IsAborted(reply.status())) break;
  }
  return reply;
}

}  // namespace foldry::shim
