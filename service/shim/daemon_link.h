// How a command finds, starts and talks to the daemon of a cache folder.
//
// A connection carries one request and one reply. While the daemon works on the request it sends
// empty messages, so that a client can tell a long compile from a daemon that has been stopped.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "service/base/environment.h"
#include "service/base/files.h"

namespace foldry::shim {

// The program that holds all of Foldry but the compiler, and is the daemon too.
inline constexpr const char* kServiceProgram = "foldry-service";

// The daemon finds its socket, already listening, at this descriptor.
inline constexpr int kListenerFd = 3;

inline constexpr std::chrono::milliseconds kHeartbeatPeriod(250);

// A request is this as a number, the InstallationStamp, and a payload.
enum class Request : uint8_t {
  // The payload is a Command, and the reply its Effects.
  kRun,
  // The daemon writes its counts and its log. The reply describes it, in text.
  kStatus,
  // The daemon ends once its commands have. The reply comes when all is written.
  kStop,
};

// The reply of a daemon that has made way for a new one.
inline constexpr absl::string_view kOutdatedReply = "outdated";

// Changes when Foldry's programs do, and so whenever these messages might.
std::string InstallationStamp();

// Whether the process at the other end of a socket is this user's.
bool IsOwnUser(int socket);

// Held while a socket is made or removed, so that many commands start one daemon.
class SocketFolderLock {
 public:
  explicit SocketFolderLock(const std::string& socket_path);
  SocketFolderLock(const SocketFolderLock&) = delete;
  SocketFolderLock& operator=(const SocketFolderLock&) = delete;
  ~SocketFolderLock();

  // False after waiting a short while in vain.
  bool held() const { return held_; }

 private:
  UniqueFd folder_;
  bool held_ = false;
};

class DaemonLink {
 public:
  // `cache_dir` is absolute. `environment` must outlive the link.
  DaemonLink(std::string cache_dir, const Environment& environment);

  const std::string& socket_path() const { return socket_path_; }

  // Starts a daemon if there is none, or if the one there is outdated. NOT_FOUND without
  // `may_start` if none runs, and DEADLINE_EXCEEDED if it is silent: the next request then starts
  // another.
  absl::StatusOr<std::string> Ask(Request request, absl::string_view payload, bool may_start);

  // Of the daemon that the last request went to.
  int daemon_pid() const { return daemon_pid_; }

 private:
  absl::StatusOr<UniqueFd> Connect() const;
  absl::StatusOr<UniqueFd> StartAndConnect() const;
  absl::Status Spawn(const UniqueFd& listener) const;
  absl::StatusOr<std::string> Exchange(const UniqueFd& socket, absl::string_view message);

  const std::string cache_dir_;
  const Environment& environment_;
  const std::string socket_path_;
  int daemon_pid_ = 0;
};

}  // namespace foldry::shim
