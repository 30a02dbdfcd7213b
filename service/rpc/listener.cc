#include "service/rpc/listener.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "service/base/clock.h"
#include "service/base/log.h"
#include "service/base/resources.h"

namespace foldry::rpc {
namespace {

constexpr int kRetryMilliseconds = 20;
// A shortage is counted and logged at most this often.
constexpr std::chrono::seconds kReportPeriod(5);

void SetOption(int socket, int level, int name, int value) {
  setsockopt(socket, level, name, &value, sizeof value);
}

// If the result is not valid, `errno` says why.
UniqueFd ListenAt(const sockaddr* name, socklen_t size) {
  UniqueFd listener(socket(name->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!listener.valid()) return listener;
  // A restart need not wait for the old connections to time out.
  SetOption(listener.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (name->sa_family == AF_INET6) SetOption(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (bind(listener.get(), name, size) != 0 || listen(listener.get(), SOMAXCONN) != 0) return {};
  return listener;
}

UniqueFd ListenAt(absl::string_view host, int port) {
  const std::string bare(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
  const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  errno = EADDRNOTAVAIL;
  if (getaddrinfo(bare.c_str(), absl::StrCat(port).c_str(), &hints, &found) != 0) return {};
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  return ListenAt(found->ai_addr, found->ai_addrlen);
}

int PortOf(const UniqueFd& socket) {
  // Both families have the port in the same place.
  sockaddr_in6 name{};
  socklen_t size = sizeof name;
  getsockname(socket.get(), reinterpret_cast<sockaddr*>(&name), &size);
  return ntohs(name.sin6_port);
}

absl::Status CannotListen(absl::string_view address, absl::string_view cause) {
  return Invalid("cannot listen on ", address, ": ", cause, "; see --listen");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::OnPort(const Endpoint& endpoint) {
  // "All interfaces" takes in IPv6 too, on a machine that has it.
  const bool is_everywhere = endpoint.host == "0.0.0.0" || endpoint.host == "[::]";
  UniqueFd socket = ListenAt(is_everywhere ? "::" : endpoint.host, endpoint.port);
  if (!socket.valid() && is_everywhere && errno != EADDRINUSE) {
    socket = ListenAt("0.0.0.0", endpoint.port);
  }
  if (!socket.valid()) {
    const std::string cause = ErrnoText();
    return CannotListen(endpoint.ToString(), cause);
  }
  std::string address = Endpoint{endpoint.host, PortOf(socket)}.ToString();
  return std::unique_ptr<Listener>(new Listener(std::move(socket), std::move(address), ""));
}

absl::StatusOr<std::unique_ptr<Listener>> Listener::OnPath(const std::string& address) {
  std::string path(absl::StripPrefix(address, "unix:"));
  sockaddr_un name{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof name.sun_path) {
    return CannotListen(address, "a socket's path has 1 to 107 bytes");
  }
  path.copy(name.sun_path, path.size());
  const auto* generic = reinterpret_cast<const sockaddr*>(&name);
  const UniqueFd probe(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  struct stat file {};
  if (connect(probe.get(), generic, sizeof name) != 0 && errno == ECONNREFUSED &&
      lstat(path.c_str(), &file) == 0 && S_ISSOCK(file.st_mode)) {
    unlink(path.c_str());
  }
  UniqueFd socket = ListenAt(generic, sizeof name);
  if (!socket.valid()) return CannotListen(address, ErrnoText());
  return std::unique_ptr<Listener>(new Listener(std::move(socket), address, std::move(path)));
}

Listener::Listener(UniqueFd socket, std::string address, std::string path)
    : socket_(std::move(socket)),
      stop_(eventfd(0, EFD_CLOEXEC)),
      address_(std::move(address)),
      path_(std::move(path)) {}

Listener::~Listener() {
  eventfd_write(stop_.get(), 1);
  if (thread_.joinable()) thread_.join();
  if (!path_.empty()) unlink(path_.c_str());
}

bool Listener::AcceptOne(const Take& take, uint64_t spare_files) const {
  // A new descriptor gets the lowest free number, so connections stay out of the highest.
  const int lowest_free = UniqueFd(fcntl(socket_.get(), F_DUPFD_CLOEXEC, 0)).get();
  const uint64_t most = MaxFiles();
  if (lowest_free < 0 || lowest_free + std::min(spare_files, most / 4) >= most) return false;

  const int connection = accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (connection < 0) {
    return errno != EMFILE && errno != ENFILE && errno != ENOBUFS && errno != ENOMEM;
  }
  if (path_.empty()) SetOption(connection, IPPROTO_TCP, TCP_NODELAY, 1);
  take(socket_.get(), connection);
  return true;
}

void Listener::Start(Take take, uint64_t spare_files, metrics::Metrics& metrics) {
  thread_ = std::thread([this, take = std::move(take), spare_files, &metrics] {
    std::array<pollfd, 2> watched = {{{stop_.get(), POLLIN}, {socket_.get(), POLLIN}}};
    pollfd& stop = watched[0];
    Clock::time_point next_report;
    while (true) {
      poll(watched.data(), watched.size(), -1);
      if (stop.revents != 0) return;
      if (AcceptOne(take, spare_files)) continue;
      if (Clock::now() >= next_report) {
        next_report = Clock::now() + kReportPeriod;
        metrics.Add(metrics::Counter::kAcceptFailures);
        log::Write(log::Level::kWarning, "out_of_descriptors",
                   {{"limit", absl::StrCat(MaxFiles())},
                    {"effect", "new clients wait; raise the hard limit on open files"}});
      }
      poll(&stop, 1, kRetryMilliseconds);
    }
  });
}

}  // namespace foldry::rpc
