// The connections through which several threads read the disk tier's file at once.
#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "service/cache/database.h"

namespace foldry::cache {

// Thread-safe. It opens a further connection only when all are in use.
class Readers {
 public:
  Readers(std::string directory, std::chrono::milliseconds patience)
      : directory_(std::move(directory)), patience_(patience) {}

  // Waits for a connection, and lends it to `read`.
  void Lend(absl::FunctionRef<void(Database&)> read);

 private:
  const std::string directory_;
  const std::chrono::milliseconds patience_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Database>> idle_;
  int lent_ = 0;
  // Since the last moment when none was lent.
  int overlapping_reads_ = 0;
};

}  // namespace foldry::cache
