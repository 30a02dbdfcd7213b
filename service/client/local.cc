#include "service/client/local.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"
#include "service/cache/bucket.h"
#include "service/cache/disk.h"

namespace foldry::client {
namespace {

// Keeps the loading thread a bounded way ahead. It sleeps until half of the window is free, so
// that it wakes once for many jobs.
class Window {
 public:
  void Enter(size_t bytes, size_t workers) {
    constexpr size_t kBytesPerWorker = size_t{512} << 10;
    constexpr size_t kJobsPerWorker = 64;
    std::unique_lock lock(mutex_);
    if (jobs_ >= workers * kJobsPerWorker ||
        (jobs_ >= 2 * workers && bytes_ >= workers * kBytesPerWorker)) {
      Await(lock, jobs_ / 2);
    }
    ++jobs_;
    bytes_ += bytes;
  }

  void Leave(size_t bytes) {
    const std::lock_guard lock(mutex_);
    bytes_ -= bytes;
    if (--jobs_ == wake_at_) changed_.notify_one();
  }

  void Drain() {
    std::unique_lock lock(mutex_);
    Await(lock, 0);
  }

 private:
  void Await(std::unique_lock<std::mutex>& lock, size_t jobs) {
    wake_at_ = jobs;
    changed_.wait(lock, [&] { return jobs_ <= jobs; });
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  size_t jobs_ = 0;
  size_t bytes_ = 0;
  size_t wake_at_ = 0;
};

}  // namespace

std::map<std::string, std::string> ToolPaths(const LocalOptions& options) {
  std::map<std::string, std::string> paths = options.tools;
  if (!options.spirv_opt.empty()) paths[tools::kSpirvOpt.name] = options.spirv_opt;
  if (!options.spirv_val.empty()) paths[tools::kSpirvVal.name] = options.spirv_val;
  return paths;
}

jobs::Config LocalConfig(const Options& options, bool uses_cache, std::string& warning) {
  const LocalOptions& local = options.local;
  jobs::Config config{.worker_program = local.worker_program,
                      .workers = local.workers,
                      .limits = {local.job_seconds, local.job_memory_bytes},
                      .memory_cache_bytes = uint64_t{32} << 20,
                      .source_cache_bytes = 0,
                      .tools = {ToolPaths(local)},
                      .uses_keys = uses_cache};
  if (!uses_cache) return config;
  const auto warn = [say = options.warn](absl::string_view message) {
    if (say) say(std::string{message});
  };
  if (!local.bucket.url.empty()) {
    auto bucket = cache::OpenBucketStore(local.bucket, cache::WhenBehind::kWait, warn);
    if (bucket.ok()) {
      config.shared.push_back(*std::move(bucket));
    } else {
      warn(absl::StrCat(bucket.status().message(), "; going on without the bucket"));
    }
  }
  if (local.cache_dir.empty()) return config;
  auto disk = cache::OpenDiskStore({local.cache_dir, local.disk_cache_bytes, warn});
  if (disk.ok()) {
    config.disk = *std::move(disk);
  } else {
    warning = absl::StrCat(disk.status().message(), "; going on without a cache");
  }
  return config;
}

absl::StatusOr<jobs::Scheduler*> Local::SchedulerFor(bool uses_cache) {
  std::unique_ptr<jobs::Scheduler>& scheduler = uses_cache ? cached_ : uncached_;
  if (scheduler != nullptr) return scheduler.get();
  std::string warning;
  jobs::Config config = LocalConfig(options_, uses_cache, warning);
  if (!warning.empty() && options_.warn) options_.warn(warning);
  FOLDRY_ASSIGN_OR_RETURN(scheduler, jobs::Scheduler::Create(std::move(config), metrics_));
  return scheduler.get();
}

absl::Status Local::Run(Feed& feed) {
  Window window;
  const absl::Cleanup drain = [&] { window.Drain(); };
  std::shared_ptr<const v1::Job> last_job;
  absl::StatusOr<std::shared_ptr<const jobs::Task>> task;
  while (std::optional<Item> item = feed.Next()) {
    const Request& request = item->request;
    if (request.job != last_job) task = jobs::Task::From(*request.job);
    last_job = request.job;
    if (!task.ok()) {
      feed.Done(item->index, {task.status()});
      continue;
    }
    const bool uses_cache = !(*task)->no_cache;
    FOLDRY_ASSIGN_OR_RETURN(jobs::Scheduler * scheduler, SchedulerFor(uses_cache));
    const jobs::Job job{.task = *task,
                        .digest = uses_cache ? feed.Hash(*item) : Digest{},
                        .source = request.source,
                        .files = request.files};

    const size_t bytes = item->variant == 0 ? request.source->size() : 0;
    window.Enter(bytes, scheduler->workers());
    const auto done = [&feed, &window, bytes, index = item->index](const jobs::Answer& answer) {
      feed.Done(index,
                answer.status.ok() ? ReplyOf(*answer.result, answer.tier) : Reply{answer.status});
      window.Leave(bytes);
    };
    jobs::Scheduler::Ticket ticket;
    if (const auto answer = scheduler->Submit(job, ticket, done)) done(*answer);
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::GetStatsResponse> Local::Stats() {
  FOLDRY_ASSIGN_OR_RETURN(const jobs::Scheduler* scheduler, SchedulerFor(true));
  return scheduler->Stats();
}

}  // namespace foldry::client
