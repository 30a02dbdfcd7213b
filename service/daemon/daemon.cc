#include "service/daemon/daemon.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <list>
#include <thread>

#include "absl/strings/str_format.h"
#include "core/base/status.h"
#include "service/base/clock.h"
#include "service/base/fields.h"
#include "service/base/socket.h"
#include "service/builds/journal.h"
#include "service/shim/daemon_link.h"

namespace foldry::daemon {
namespace {

std::atomic<bool> is_signalled = false;

// Notices when a path no longer leads to what it first led to.
class PathWatch {
 public:
  explicit PathWatch(std::string path) : path_(std::move(path)) { IsIntact(); }

  const std::string& path() const { return path_; }

  bool IsIntact() {
    const std::lock_guard lock(mutex_);
    // The descriptor keeps the inode's number from going to a successor.
    if (!first_.valid()) first_ = UniqueFd(open(path_.c_str(), O_PATH | O_CLOEXEC));
    struct stat then {};
    struct stat now {};
    return !first_.valid() || (fstat(first_.get(), &then) == 0 && stat(path_.c_str(), &now) == 0 &&
                               then.st_dev == now.st_dev && then.st_ino == now.st_ino);
  }

 private:
  const std::string path_;
  std::mutex mutex_;
  UniqueFd first_;
};

struct Connection {
  UniqueFd socket;
  // Between the request and the reply, when heartbeats are due.
  bool is_waiting = true;
  std::atomic<bool> has_left = false;
};

class Daemon {
 public:
  Daemon(Options options, std::string socket_path)
      : options_(std::move(options)),
        socket_(std::move(socket_path)),
        cache_folder_(options_.cache_dir),
        journal_(options_.cache_dir) {}

  void Run() {
    std::thread heart([this] { Beat(); });
    Clock::time_point next_upkeep = Clock::now();
    while (!is_retired_) {
      Accept();
      if (Clock::now() < next_upkeep) continue;
      next_upkeep = Clock::now() + shim::kHeartbeatPeriod;
      journal_.Flush();
      if (is_signalled || IsIdle() || !socket_.IsIntact() || !cache_folder_.IsIntact()) Retire();
    }
    // Clients that have connected in the meantime are turned away, and start a successor.
    while (UniqueFd(accept4(shim::kListenerFd, nullptr, nullptr, SOCK_CLOEXEC)).valid()) {
    }
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return serving_ == 0; });
    lock.unlock();
    backend_ = nullptr;
    journal_.Flush();
    lock.lock();
    has_ended_ = true;
    lock.unlock();
    changed_.notify_all();
    heart.join();
    // Only those who asked for the stop are left.
    for (Connection& connection : connections_) Send(connection, "stopped");
  }

 private:
  using Handle = std::list<Connection>::iterator;

  void Accept() {
    pollfd listener{.fd = shim::kListenerFd, .events = POLLIN};
    if (poll(&listener, 1, shim::kHeartbeatPeriod.count()) <= 0) return;
    UniqueFd socket(accept4(shim::kListenerFd, nullptr, nullptr, SOCK_CLOEXEC));
    if (!socket.valid() || !shim::IsOwnUser(socket.get())) return;
    const std::lock_guard lock(mutex_);
    const Handle connection = connections_.emplace(connections_.end());
    connection->socket = std::move(socket);
    ++serving_;
    std::thread([this, connection] { Serve(connection); }).detach();
  }

  // On a thread of its own, since all else that the daemon does may wait for a disk or a network.
  void Beat() {
    std::unique_lock lock(mutex_);
    while (!changed_.wait_for(lock, shim::kHeartbeatPeriod, [&] { return has_ended_; })) {
      for (Connection& connection : connections_) {
        if (!connection.is_waiting) continue;
        // A client that Ctrl-Z has stopped is still there, though its socket may be full.
        bool is_full = false;
        const bool is_sent =
            SendMessage(connection.socket.get(), "", [&](short) { return !(is_full = true); });
        if (!is_sent && !is_full) connection.has_left = true;
      }
    }
  }

  void Serve(Handle connection) {
    const std::string request =
        ReceiveMessage(connection->socket.get(), Patience(*connection)).value_or("");
    FieldReader reader(request);
    const auto kind = static_cast<shim::Request>(reader.Number());
    const bool is_current = reader.View() == stamp_;
    const absl::string_view payload = reader.View();
    if (!reader.ok()) {
      // The client has gone.
    } else if (kind == shim::Request::kStop) {
      Retire();
    } else if (kind == shim::Request::kStatus) {
      journal_.Flush();
      Send(*connection, Describe(is_current));
    } else if (!is_current || !cache_folder_.IsIntact()) {
      Retire();
      Send(*connection, shim::kOutdatedReply);
    } else {
      Send(*connection, RunCommand(payload, connection->has_left).Serialize());
    }
    const std::lock_guard lock(mutex_);
    if (!reader.ok() || kind != shim::Request::kStop) connections_.erase(connection);
    last_use_ = Clock::now();
    if (--serving_ == 0 && is_retired_) changed_.notify_all();
  }

  shim::Effects RunCommand(absl::string_view payload, const std::atomic<bool>& has_left) {
    const std::optional<shim::Command> command = shim::Command::Parse(payload);
    absl::StatusOr<builds::Settings> settings;
    if (command) settings = options_.read_settings(*command);
    // The command's own process words a fault in the settings, and may be able to read what we
    // cannot.
    if (!settings.ok()) return {.next = shim::Effects::Next::kRunInProcess};
    builds::Outcome outcome = builds::RunDropIn({*command, *settings, *backend_, has_left});
    if (!settings->job.no_cache()) journal_.Add(outcome);
    ++commands_;
    return std::move(outcome.effects);
  }

  std::string Describe(bool is_current) const {
    return absl::StrFormat("process %d, version %s%s, up %.0f s, %d commands", getpid(),
                           FOLDRY_VERSION,
                           is_current ? "" : " (outdated; the next command replaces it)",
                           SecondsSince(started_), commands_.load());
  }

  // A client that has been stopped is given up only once the daemon wants to end. It asks again.
  std::function<bool(short)> Patience(const Connection& connection) const {
    return [this, &connection](short events) {
      pollfd entry{.fd = connection.socket.get(), .events = events};
      while (poll(&entry, 1, 1000) <= 0) {
        if (is_retired_) return false;
      }
      return true;
    };
  }

  void Send(Connection& connection, absl::string_view reply) {
    std::unique_lock lock(mutex_);
    connection.is_waiting = false;
    lock.unlock();
    SendMessage(connection.socket.get(), reply, Patience(connection));
  }

  bool IsIdle() {
    const std::lock_guard lock(mutex_);
    return serving_ == 0 && SecondsSince(last_use_) > options_.idle_seconds;
  }

  // From now on a new command starts a new daemon.
  void Retire() {
    const shim::SocketFolderLock lock(socket_.path());
    if (socket_.IsIntact()) unlink(socket_.path().c_str());
    // That wakes the thread which waits for connections.
    shutdown(shim::kListenerFd, SHUT_RD);
    is_retired_ = true;
  }

  const Options options_;
  const std::string stamp_ = shim::InstallationStamp();
  const Clock::time_point started_ = Clock::now();
  PathWatch socket_;
  PathWatch cache_folder_;
  builds::Journal journal_;
  std::unique_ptr<builds::Backend> backend_ = std::make_unique<builds::Backend>();
  std::atomic<bool> is_retired_ = false;
  std::atomic<uint64_t> commands_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Connection> connections_;
  // The connections that have a thread.
  size_t serving_ = 0;
  Clock::time_point last_use_ = Clock::now();
  bool has_ended_ = false;
};

// The daemon outlives the command whose limits it has inherited.
void RaiseLimits() {
  for (const auto resource : {RLIMIT_NOFILE, RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0) continue;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
}

}  // namespace

absl::Status Serve(Options options) {
  sockaddr_un address{};
  socklen_t size = sizeof address;
  // Listening again makes clients see this process at the other end, and not the one that started
  // it.
  if (getsockname(shim::kListenerFd, reinterpret_cast<sockaddr*>(&address), &size) != 0 ||
      address.sun_family != AF_UNIX || listen(shim::kListenerFd, SOMAXCONN) != 0) {
    return Invalid("only foldry itself runs a daemon this way; use foldry daemon start");
  }
  fcntl(shim::kListenerFd, F_SETFD, FD_CLOEXEC);
  fcntl(shim::kListenerFd, F_SETFL, O_NONBLOCK);
  prctl(PR_SET_NAME, kProcessName);
  RaiseLimits();
  std::signal(SIGPIPE, SIG_IGN);
  for (const int number : {SIGTERM, SIGINT}) std::signal(number, [](int) { is_signalled = true; });
  // Never destroyed, since a connection's thread may still be on its way out.
  auto* const daemon = new Daemon(std::move(options), address.sun_path);
  daemon->Run();
  return absl::OkStatus();
}

}  // namespace foldry::daemon
