// The process that holds the workers, the caches and the connections for one user's drop-ins and
// one cache folder. service/shim/daemon_link.h says how it is started and spoken to.
#pragma once

#include <functional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "service/builds/backend.h"
#include "service/shim/command.h"

namespace foldry::daemon {

// As `ps` shows it.
inline constexpr const char* kProcessName = "foldry-daemon";

struct Options {
  std::string cache_dir;
  double idle_seconds = 600;
  // Called for each command, from any thread.
  std::function<absl::StatusOr<builds::Settings>(const shim::Command&)> read_settings;
};

// Serves the socket that it was started with. It returns once it is told to stop, gets SIGTERM, has
// been idle, is outdated, or has lost its socket or its cache folder.
absl::Status Serve(Options options);

}  // namespace foldry::daemon
