#include "service/cli/local_cache.h"

#include <csignal>

#include "core/base/status.h"
#include "service/base/config_file.h"
#include "service/builds/cache_warnings.h"
#include "service/cli/console.h"
#include "service/daemon/daemon.h"
#include "service/shim/daemon_link.h"

namespace foldry::cli {

void CacheFlag::Declare(Flags& flags) {
  folder_ = DefaultCacheDir(flags.environment());
  flags.Text("--cache-dir", "DIR", folder_, "The cache folder");
}

absl::StatusOr<std::string> CacheFlag::Folder() const {
  if (folder_.empty())
    return Invalid("there is no cache folder, since HOME is not set; give --cache-dir");
  return Environment::Own().Absolute(folder_);
}

void FlushDaemon(const std::string& cache_dir) {
  const Environment environment;
  shim::DaemonLink(cache_dir, environment).Ask(shim::Request::kStatus, "", false).IgnoreError();
}

void PrintCacheWarnings(const std::string& cache_dir) {
  for (const std::string& line : builds::CacheWarnings(cache_dir).Lines()) {
    PrintMessage("warning", line);
  }
}

absl::Status StopDaemon(const std::string& cache_dir) {
  const Environment environment;
  shim::DaemonLink link(cache_dir, environment);
  const absl::Status status = link.Ask(shim::Request::kStop, "", false).status();
  if (!absl::IsDeadlineExceeded(status))
    return absl::IsNotFound(status) ? absl::OkStatus() : status;
  // It has been stopped by a signal, or hangs. The name shows that the number is still its own.
  const int pid = link.daemon_pid();
  if (ReadFile(absl::StrCat("/proc/", pid, "/comm")).value_or("") ==
      absl::StrCat(daemon::kProcessName, "\n")) {
    kill(pid, SIGKILL);
  }
  return absl::OkStatus();
}

}  // namespace foldry::cli
