// The one path of every job: memory, then the slow tiers, then a worker, once for each key.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "service/jobs/caches.h"
#include "service/jobs/job.h"
#include "service/jobs/key.h"
#include "service/jobs/producer.h"
#include "service/jobs/source_cache.h"
#include "service/jobs/toolbox.h"

namespace foldry::jobs {

struct Config {
  std::string worker_program;
  // 0 stands for one a core.
  uint32_t workers = 0;
  pool::Limits limits;
  uint64_t memory_cache_bytes = uint64_t{512} << 20;
  // Sources are kept so that further variants need no upload. 0 keeps none.
  uint64_t source_cache_bytes = uint64_t{128} << 20;
  // It may be null.
  std::shared_ptr<cache::Store> disk;
  // The tiers across a network, fastest first.
  std::vector<std::shared_ptr<cache::Store>> shared;
  ToolSettings tools;
  std::string cache_namespace;
  // The share of hits to compile again and compare, from 0 to 1.
  double verify_share = 0;
  // If every job will be no_cache, the worker program need not be hashed.
  bool uses_keys = true;
};

// Thread-safe.
class Scheduler {
  struct Flight;

 public:
  using Callback = std::function<void(const Answer&)>;

  // Stands for one job that waits.
  struct Ticket {
    std::weak_ptr<Flight> flight;
    uint64_t number = 0;
  };

  static absl::StatusOr<std::unique_ptr<Scheduler>> Create(Config config,
                                                           metrics::Metrics& metrics);
  // Jobs that still wait get no answer.
  ~Scheduler();

  // For a server: checks the tools and starts the workers.
  absl::Status WarmUp();

  // Never blocks for long. Returns the answer if it is at hand. Otherwise sets `ticket`, and calls
  // `done` later, on another thread that holds no lock of ours.
  template <typename Done>
  std::optional<Answer> Submit(const Job& job, Ticket& ticket, const Done& done) {
    return Start(job, ticket, [&done] { return Callback(done); });
  }

  // Answers the jobs that memory can, for less than it costs to submit each. The rest have not
  // been started.
  std::vector<std::optional<Answer>> AnswerHits(absl::Span<const Job> jobs);

  // The job's callback is dropped, unless it is already being called. The compile goes on while
  // another job waits for it.
  void Cancel(const Ticket& ticket);

  // Counts a job that failed before it got here, or that was given up after NOT_FOUND.
  void CountFailure(absl::StatusCode code);

  // Fills in what the job lacks from earlier jobs of its namespace. Returns whether it is whole.
  bool FindSources(Job& job) { return sources_.Fill(job); }

  uint32_t workers() const { return pool_->size(); }
  v1::GetStatsResponse Stats() const;
  // Sets the gauges, which are not kept current between scrapes.
  void RefreshMetrics() const;

 private:
  struct Waiter {
    uint64_t number;
    pool::ClientId client;
    Clock::time_point start;
    Callback done;
  };
  using FlightPtr = std::shared_ptr<Flight>;

  Scheduler(Config config, pool::Program program, const Digest& build_id,
            metrics::Metrics& metrics);

  // A hit needs no callback, which would take an allocation.
  std::optional<Answer> Start(const Job& given, Ticket& ticket,
                              absl::FunctionRef<Callback()> make_callback);
  absl::StatusOr<JobTools> ToolsFor(const Job& job);
  void Count(const Answer& answer, double seconds);
  void LookUp();
  void LookedUp(const FlightPtr& flight, std::optional<Answer> hit);
  void Run(Flight& flight, pool::Worker& worker);
  Answer Verify(const Flight& flight, const Answer& cached, const Answer& fresh);
  void Land(Flight& flight, const Answer& answer);
  void Deliver(const std::vector<Waiter>& waiters, const Answer& answer);
  // These need the lock.
  bool MustVerify(const Digest& key);
  bool StartCompile(const FlightPtr& flight);
  std::vector<Waiter> Retire(Flight& flight);

  const Config config_;
  const Digest build_id_;
  const Keys keys_;
  const Clock::time_point started_ = Clock::now();
  metrics::Metrics& metrics_;
  Caches caches_;
  SourceCache sources_;
  Toolbox toolbox_;
  Producer producer_;

  std::mutex mutex_;
  absl::flat_hash_map<Digest, FlightPtr> flights_;
  uint64_t next_ticket_ = 1;
  // Hits that were drawn for a check while their source was missing.
  absl::flat_hash_set<Digest> owed_checks_;
  std::minstd_rand random_{std::random_device()()};
  std::deque<FlightPtr> lookups_;
  std::condition_variable lookups_wanted_;
  std::vector<std::thread> lookup_threads_;
  size_t idle_lookup_threads_ = 0;
  bool stopping_ = false;

  // Last, since its threads use all of the above.
  std::unique_ptr<pool::Pool> pool_;
};

}  // namespace foldry::jobs
