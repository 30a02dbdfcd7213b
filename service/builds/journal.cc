#include "service/builds/journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>
#include <thread>
#include <utility>

#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "core/base/status.h"
#include "service/base/files.h"
#include "service/base/json.h"

namespace foldry::builds {
namespace {

// At this size the log becomes the old log, and the one before is dropped.
constexpr off_t kMostLogBytes = off_t{8} << 20;
constexpr size_t kMostReasons = 100;

void CountReason(v1::BuildStats& stats, const std::string& reason, uint64_t count) {
  auto& reasons = *stats.mutable_pass_throughs();
  reasons[reasons.size() < kMostReasons || reasons.contains(reason) ? reason : "other reasons"] +=
      count;
}

// The lock lasts as long as the descriptor. Its holder may be stopped, so the wait is short: at
// worst a count is lost.
UniqueFd LockFolder(const std::string& path) {
  UniqueFd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  for (int waited = 0;
       waited < 200 && folder.valid() && flock(folder.get(), LOCK_EX | LOCK_NB) != 0; ++waited) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return folder;
}

}  // namespace

Journal::Journal(std::string cache_dir)
    : cache_dir_(std::move(cache_dir)),
      stats_path_(absl::StrCat(cache_dir_, "/builds-v1-", geteuid(), ".json")),
      log_path_(absl::StrCat(cache_dir_, "/builds-v1-", geteuid(), ".log")) {}

void Journal::Add(Outcome& outcome) {
  if (outcome.verdict == Verdict::kUnfinished || cache_dir_.empty()) return;
  const std::lock_guard lock(mutex_);
  // Only once, so that a folder which the user has deleted stays deleted.
  std::error_code error;
  if (!std::exchange(has_made_folder_, true))
    std::filesystem::create_directories(cache_dir_, error);
  v1::BuildEvent& event = outcome.event;
  if (!event.fallback().empty()) counts_.set_fallbacks(counts_.fallbacks() + 1);
  if (outcome.verdict == Verdict::kHit) {
    counts_.set_hits(counts_.hits() + 1);
    counts_.set_saved_seconds(counts_.saved_seconds() + outcome.saved_seconds);
    return;
  }
  if (outcome.verdict == Verdict::kMiss) {
    counts_.set_misses(counts_.misses() + 1);
    event.set_outcome("miss");
  } else if (outcome.verdict == Verdict::kPassThrough) {
    CountReason(counts_, outcome.reason.substr(0, 200), 1);
    event.set_outcome("pass-through");
  } else {
    counts_.set_errors(counts_.errors() + 1);
    event.set_outcome("error");
  }
  event.set_version(1);
  event.set_time(absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone()));
  events_.push_back(std::move(event));
}

void Journal::Flush() {
  const std::lock_guard one_at_a_time(flush_mutex_);
  std::unique_lock lock(mutex_);
  const v1::BuildStats added = std::exchange(counts_, {});
  const std::vector<v1::BuildEvent> events = std::exchange(events_, {});
  lock.unlock();
  if (added.ByteSizeLong() == 0) return;

  const UniqueFd folder = LockFolder(cache_dir_);
  v1::BuildStats stats = Stats();
  stats.set_hits(stats.hits() + added.hits());
  stats.set_misses(stats.misses() + added.misses());
  stats.set_fallbacks(stats.fallbacks() + added.fallbacks());
  stats.set_errors(stats.errors() + added.errors());
  stats.set_saved_seconds(stats.saved_seconds() + added.saved_seconds());
  for (const auto& reason : added.pass_throughs()) CountReason(stats, reason.first, reason.second);
  WriteFileAtomically(stats_path_, ToJson(stats, JsonStyle::kOneLine)).IgnoreError();

  if (events.empty()) return;
  std::string lines;
  for (const v1::BuildEvent& event : events)
    lines += ToJson(event, JsonStyle::kOneLineWithoutDefaults);
  const UniqueFd log(open(log_path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (WriteAll(log.get(), lines).ok() && lseek(log.get(), 0, SEEK_CUR) >= kMostLogBytes) {
    rename(log_path_.c_str(), (log_path_ + ".old").c_str());
  }
}

v1::BuildStats Journal::Stats() const {
  v1::BuildStats stats;
  if (!FromJson(ReadFile(stats_path_).value_or(""), stats)) stats.Clear();
  stats.set_version(1);
  return stats;
}

std::vector<v1::BuildEvent> Journal::Events() const {
  const std::string text =
      ReadFile(log_path_ + ".old").value_or("") + ReadFile(log_path_).value_or("");
  std::vector<v1::BuildEvent> events;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    // A full disk may have cut a line short.
    if (v1::BuildEvent event; FromJson(line, event)) events.push_back(std::move(event));
  }
  return events;
}

absl::Status Journal::Zero() const {
  const UniqueFd folder = LockFolder(cache_dir_);
  if (cache_dir_.empty() || unlink(stats_path_.c_str()) == 0 || errno == ENOENT)
    return absl::OkStatus();
  return Invalid("cannot remove ", stats_path_, ": ", ErrnoText());
}

}  // namespace foldry::builds
