#include "service/cache/lock_wait.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

namespace foldry::cache {
namespace {

// SQLite's own handler sleeps for up to 100 ms, where a commit takes a few.
constexpr std::chrono::microseconds kLockPoll{250};
constexpr std::chrono::milliseconds kIdleLockPatience{1000};
// Enough for a commit, in case the mark is stale.
constexpr std::chrono::milliseconds kMarkedLockPatience{25};

}  // namespace

bool LockWait::Pause(int attempt) {
  std::error_code counts_as_no_change;
  const auto change = std::filesystem::last_write_time(file_, counts_as_no_change);
  const Clock::time_point now = Clock::now();
  if (attempt == 0) started_ = now;
  if (attempt == 0 || change != last_change_) last_progress_ = now;
  last_change_ = change;

  if (now - last_progress_ >= kIdleLockPatience) {
    mknod(mark_.c_str(), S_IFREG | 0666, 0);
    cause_ = "another process holds its lock and does nothing, so it may have been stopped";
    return false;
  }
  if (now - last_progress_ >= kMarkedLockPatience && access(mark_.c_str(), F_OK) == 0) {
    cause_ = "its lock is still held by a process that may have been stopped";
    return false;
  }
  if (now - started_ >= patience_) {
    cause_ = "other processes keep it busy";
    return false;
  }
  std::this_thread::sleep_for(kLockPoll * std::min(1 + attempt / 8, 8));
  return true;
}

void LockWait::NoteProgress() const { unlink(mark_.c_str()); }

}  // namespace foldry::cache
