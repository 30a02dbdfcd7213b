// For the commands that look after this machine's cache folder and its daemon.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "service/cli/flags.h"

namespace foldry::cli {

class CacheFlag {
 public:
  void Declare(Flags& flags);

  // Absolute.
  absl::StatusOr<std::string> Folder() const;

 private:
  std::string folder_;
};

// Has the folder's daemon, if there is one, write its counts and its log.
void FlushDaemon(const std::string& cache_dir);

// Shows on standard error what the drop-ins' caches have had to say.
void PrintCacheWarnings(const std::string& cache_dir);

// Returns once no daemon runs for the folder.
absl::Status StopDaemon(const std::string& cache_dir);

}  // namespace foldry::cli
