// How long to wait for the lock on the disk tier's file.
//
// A process that has been stopped, as by Ctrl-Z, may hold the lock for hours. It shows as a file
// that does not change. Whoever has waited a second for that leaves a mark beside the file, and
// while the mark is there, every other process gives up almost at once.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>

#include "service/base/clock.h"

namespace foldry::cache {

// Not thread-safe.
class LockWait {
 public:
  static constexpr const char* kMarkSuffix = "-stalled";

  // `patience` bounds a wait while the file keeps changing.
  LockWait(const std::string& file, std::chrono::milliseconds patience)
      : file_(file), mark_(file + kMarkSuffix), patience_(patience) {}

  // Sleeps briefly, and returns whether to try the lock again. Attempt 0 starts a new wait.
  bool Pause(int attempt);
  // Why the last wait was given up.
  const char* cause() const { return cause_; }

  // A write has been committed, so the lock is not stuck.
  void NoteProgress() const;

 private:
  const std::filesystem::path file_;
  const std::filesystem::path mark_;
  const std::chrono::milliseconds patience_;
  Clock::time_point started_;
  Clock::time_point last_progress_;
  std::filesystem::file_time_type last_change_;
  const char* cause_ = "other processes keep it busy";
};

}  // namespace foldry::cache
