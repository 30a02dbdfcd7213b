// The counts and the log of one user's drop-ins, which live in the cache folder. A drop-in may
// print nothing of its own, so this is where a user learns what happened.
#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "foldry/v1/cli.pb.h"
#include "service/builds/drop_in.h"

namespace foldry::builds {

// Thread-safe, and several processes may use one folder. Like the cache, it never fails a command.
class Journal {
 public:
  explicit Journal(std::string cache_dir);
  ~Journal() { Flush(); }

  // In memory, until Flush.
  void Add(Outcome& outcome);
  void Flush();

  // These two read the files.
  v1::BuildStats Stats() const;
  // The oldest first.
  std::vector<v1::BuildEvent> Events() const;

  absl::Status Zero() const;

  const std::string& log_path() const { return log_path_; }

 private:
  const std::string cache_dir_;
  const std::string stats_path_;
  const std::string log_path_;

  std::mutex flush_mutex_;
  std::mutex mutex_;
  bool has_made_folder_ = false;
  v1::BuildStats counts_;
  std::vector<v1::BuildEvent> events_;
};

}  // namespace foldry::builds
