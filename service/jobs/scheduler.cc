#include "service/jobs/scheduler.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "service/base/log.h"
#include "service/base/result.h"

namespace foldry::jobs {
namespace {

// Lookups go to the slow tiers in groups: one transaction, or one round trip.
constexpr size_t kLookupGroup = 64;
constexpr size_t kMaxLookupThreads = 8;
constexpr int kToolRetries = 3;
constexpr size_t kMaxOwedChecks = size_t{1} << 17;

std::vector<std::shared_ptr<cache::Store>> SlowTiers(const Config& config) {
  std::vector<std::shared_ptr<cache::Store>> tiers = config.shared;
  if (config.disk != nullptr) tiers.insert(tiers.begin(), config.disk);
  return tiers;
}

Answer SourceMissing() {
  return {
      absl::NotFoundError("the server does not have the source or a file of this digest; send it")};
}

}  // namespace

// The work for one key, and the jobs that wait for it. Only `waiters` changes once it is compiling.
struct Scheduler::Flight final : pool::Work {
  explicit Flight(Scheduler& owner) : scheduler(owner) {}
  void Run(pool::Worker& worker) override { scheduler.Run(*this, worker); }
  std::optional<pool::Request> BriefRequest() const override { return Producer::BriefRequest(job); }

  Scheduler& scheduler;
  Job job;
  JobTools tools;
  Digest key{};
  // The hit that this compile is to check.
  std::optional<Answer> cached;
  bool compiling = false;
  std::vector<Waiter> waiters;
};

absl::StatusOr<std::unique_ptr<Scheduler>> Scheduler::Create(Config config,
                                                             metrics::Metrics& metrics) {
  FOLDRY_ASSIGN_OR_RETURN(pool::Program program, pool::Program::Open(config.worker_program));
  Digest build_id{};
  if (config.uses_keys) {
    FOLDRY_ASSIGN_OR_RETURN(build_id, program.Hash());
  }
  return std::unique_ptr<Scheduler>(
      new Scheduler(std::move(config), std::move(program), build_id, metrics));
}

Scheduler::Scheduler(Config config, pool::Program program, const Digest& build_id,
                     metrics::Metrics& metrics)
    : config_(std::move(config)),
      build_id_(build_id),
      keys_(build_id, config_.cache_namespace),
      metrics_(metrics),
      caches_(config_.memory_cache_bytes, SlowTiers(config_), metrics),
      sources_(keys_, config_.source_cache_bytes),
      toolbox_(config_.tools, config_.disk),
      producer_(keys_, caches_, metrics),
      pool_(std::make_unique<pool::Pool>(std::move(program), config_.workers, config_.limits,
                                         metrics)) {
  metrics_.SetBuild(FOLDRY_VERSION, ToHex(build_id_));
}

Scheduler::~Scheduler() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  lookups_wanted_.notify_all();
  for (std::thread& thread : lookup_threads_) thread.join();
}

absl::Status Scheduler::WarmUp() {
  FOLDRY_RETURN_IF_ERROR(toolbox_.CheckGiven());
  pool_->KeepFull();
  return absl::OkStatus();
}

absl::StatusOr<JobTools> Scheduler::ToolsFor(const Job& job) {
  return (job.toolbox != nullptr ? *job.toolbox : toolbox_).For(*job.task);
}

std::optional<Answer> Scheduler::Start(const Job& given, Ticket& ticket,
                                       absl::FunctionRef<Callback()> make_callback) {
  const Clock::time_point start = Clock::now();
  const auto at_once = [&](Answer answer) {
    Count(answer, SecondsSince(start));
    return answer;
  };
  absl::StatusOr<JobTools> tools = ToolsFor(given);
  if (!tools.ok()) return at_once({tools.status()});

  const bool keyed = !given.task->no_cache;
  Digest key{};
  std::optional<Answer> hit;
  if (keyed) {
    key = keys_.OfJob(*given.task, *tools, given.digest);
    hit = given.has_missed ? caches_.PeekMemory(key) : caches_.FromMemory(key);
    if (hit && config_.verify_share == 0) return at_once(*std::move(hit));
  }
  Job job = given;
  sources_.Keep(job);
  sources_.Fill(job);
  Callback done = make_callback();

  std::unique_lock lock(mutex_);
  if (hit && !MustVerify(key)) return at_once(*std::move(hit));
  Waiter waiter{next_ticket_++, job.client, start, std::move(done)};
  ticket.number = waiter.number;

  if (const auto found = keyed ? flights_.find(key) : flights_.end(); found != flights_.end()) {
    const FlightPtr& flight = found->second;
    metrics_.Add(metrics::Counter::kSharedCompiles);
    ticket.flight = flight;
    flight->waiters.push_back(std::move(waiter));
    // In this client's queue too, so that it does not wait behind another's jobs.
    if (flight->compiling) pool_->Enqueue(job.client, flight, flight->job.source);
    if (!flight->compiling && job.Lacking().empty()) {
      flight->job.source = std::move(job.source);
      flight->job.files = std::move(job.files);
      flight->job.loans = std::move(job.loans);
    }
    return std::nullopt;
  }
  // A flight stores its result before it retires, so one that just ended is seen now.
  if (keyed && !hit) {
    if (auto landed = caches_.PeekMemory(key)) return at_once(*std::move(landed));
  }

  const auto flight = std::make_shared<Flight>(*this);
  const bool looks_up =
      keyed && !hit && caches_.has_slow_tiers() && (!job.has_missed || owed_checks_.contains(key));
  flight->job = std::move(job);
  flight->tools = *std::move(tools);
  flight->key = key;
  flight->cached = std::move(hit);
  flight->waiters.push_back(std::move(waiter));
  if (!looks_up && !StartCompile(flight)) return SourceMissing();
  ticket.flight = flight;
  if (keyed) flights_.emplace(key, flight);
  if (!looks_up) return std::nullopt;

  lookups_.push_back(flight);
  // More threads only help while the others wait for the network or are far behind.
  const bool wants_thread = !config_.shared.empty() || lookups_.size() > kLookupGroup * 4;
  if (lookup_threads_.empty() ||
      (idle_lookup_threads_ == 0 && wants_thread && lookup_threads_.size() < kMaxLookupThreads)) {
    lookup_threads_.emplace_back([this] { LookUp(); });
  }
  const bool wakes = lookups_.size() % kLookupGroup == 1;
  lock.unlock();
  if (wakes) lookups_wanted_.notify_one();
  return std::nullopt;
}

std::vector<std::optional<Answer>> Scheduler::AnswerHits(absl::Span<const Job> jobs) {
  if (config_.verify_share > 0) return std::vector<std::optional<Answer>>(jobs.size());
  const Clock::time_point start = Clock::now();
  // A job without a key looks for one of zeros, which no entry has.
  std::vector<Digest> keys(jobs.size());
  absl::StatusOr<JobTools> tools;
  for (size_t i = 0; i < jobs.size(); ++i) {
    const Task& task = *jobs[i].task;
    if (task.no_cache) continue;
    // All these jobs came before the first look at the tools' files, so one look serves them.
    if (i == 0 || jobs[i].task != jobs[i - 1].task || jobs[i].toolbox != jobs[i - 1].toolbox) {
      tools = ToolsFor(jobs[i]);
    }
    if (tools.ok()) keys[i] = keys_.OfJob(task, *tools, jobs[i].digest);
  }
  std::vector<std::optional<Answer>> answers = caches_.HitsInMemory(keys);
  const double seconds = SecondsSince(start);
  for (const std::optional<Answer>& answer : answers) {
    if (answer) Count(*answer, seconds);
  }
  return answers;
}

bool Scheduler::MustVerify(const Digest& key) {
  return config_.verify_share > 0 && (owed_checks_.erase(key) > 0 ||
                                      std::bernoulli_distribution(config_.verify_share)(random_));
}

// Returns false if the source or a file is missing.
bool Scheduler::StartCompile(const FlightPtr& flight) {
  if (!FindSources(flight->job)) {
    if (owed_checks_.size() >= kMaxOwedChecks) owed_checks_.clear();
    if (flight->cached) owed_checks_.insert(flight->key);
    return false;
  }
  flight->compiling = true;
  for (const Waiter& waiter : flight->waiters) {
    pool_->Enqueue(waiter.client, flight, flight->job.source);
  }
  return true;
}

void Scheduler::LookUp() {
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_lookup_threads_;
    lookups_wanted_.wait(lock, [&] { return stopping_ || !lookups_.empty(); });
    --idle_lookup_threads_;
    if (stopping_) return;
    std::vector<FlightPtr> group;
    std::vector<Digest> keys;
    for (; !lookups_.empty() && group.size() < kLookupGroup; lookups_.pop_front()) {
      keys.push_back(lookups_.front()->key);
      group.push_back(std::move(lookups_.front()));
    }
    lock.unlock();
    // Each hit leaves as it arrives, so that a group of large ones is never held whole.
    caches_.EachFromSlowTiers(keys, [&](size_t index, Answer hit) {
      LookedUp(std::exchange(group[index], nullptr), std::move(hit));
    });
    for (FlightPtr& missed : group) {
      if (missed != nullptr) LookedUp(std::exchange(missed, nullptr), std::nullopt);
    }
    lock.lock();
  }
}

void Scheduler::LookedUp(const FlightPtr& flight, std::optional<Answer> hit) {
  std::unique_lock lock(mutex_);
  if (flight->waiters.empty()) return;
  if (!hit || MustVerify(flight->key)) {
    flight->cached = std::move(hit);
    if (StartCompile(flight)) return;
    hit = SourceMissing();
  }
  const std::vector<Waiter> waiters = Retire(*flight);
  lock.unlock();
  Deliver(waiters, *hit);
}

void Scheduler::Run(Flight& flight, pool::Worker& worker) {
  Answer answer = producer_.Produce(worker, flight.job, flight.tools, flight.cached.has_value());
  const Job& job = flight.job;
  Digest key = flight.key;
  // A tool that was replaced while the job waited makes it another job, with another key.
  for (int retries = 0; retries < kToolRetries && absl::IsUnavailable(answer.status) &&
                        !flight.tools.empty() && !flight.cached;
       ++retries) {
    const absl::StatusOr<JobTools> tools = ToolsFor(job);
    answer = tools.ok() ? producer_.Produce(worker, job, *tools, false) : Answer{tools.status()};
    if (tools.ok()) key = keys_.OfJob(*job.task, *tools, job.digest);
  }
  if (flight.cached) {
    answer = Verify(flight, *flight.cached, answer);
  } else if (answer.status.ok() && !job.task->no_cache && IsCacheable(*answer.result)) {
    caches_.Put(key, answer.result);
  }
  if (absl::IsInternal(answer.status) || absl::IsDeadlineExceeded(answer.status) ||
      absl::IsUnavailable(answer.status)) {
    log::Write(log::Level::kError, "job_failed",
               {{"source", ToHex(flight.job.digest)}, {"error", answer.status.message()}});
  }
  Land(flight, answer);
}

Answer Scheduler::Verify(const Flight& flight, const Answer& cached, const Answer& fresh) {
  // A crash or a timeout says nothing about the entry.
  if (fresh.status.ok() ? !IsCacheable(*fresh.result) : !absl::IsInvalidArgument(fresh.status)) {
    return cached;
  }
  metrics_.Add(metrics::Counter::kVerifiedHits);
  if (fresh.status.ok() && SameOutcome(*cached.result, *fresh.result)) return cached;
  metrics_.Add(metrics::Counter::kMismatches);
  log::Write(log::Level::kError, "verify_mismatch",
             {{"key", ToHex(flight.key)},
              {"source", ToHex(flight.job.digest)},
              {"tier", v1::Tier_Name(cached.tier)}});
  if (fresh.status.ok()) caches_.Put(flight.key, fresh.result);
  return fresh;
}

std::vector<Scheduler::Waiter> Scheduler::Retire(Flight& flight) {
  // A cancelled flight has left the table, and another may have taken its key.
  const auto found = flights_.find(flight.key);
  if (found != flights_.end() && found->second.get() == &flight) flights_.erase(found);
  return std::exchange(flight.waiters, {});
}

void Scheduler::Land(Flight& flight, const Answer& answer) {
  std::unique_lock lock(mutex_);
  const std::vector<Waiter> waiters = Retire(flight);
  lock.unlock();
  Deliver(waiters, answer);
}

void Scheduler::Deliver(const std::vector<Waiter>& waiters, const Answer& answer) {
  for (const Waiter& waiter : waiters) {
    Count(answer, SecondsSince(waiter.start));
    waiter.done(answer);
  }
}

void Scheduler::Cancel(const Ticket& ticket) {
  const FlightPtr flight = ticket.flight.lock();
  if (flight == nullptr) return;
  // Outlives the lock: what it has captured may do anything when it is destroyed.
  Callback dropped;
  const std::lock_guard lock(mutex_);
  const auto waiter = std::find_if(flight->waiters.begin(), flight->waiters.end(),
                                   [&](const Waiter& w) { return w.number == ticket.number; });
  if (waiter == flight->waiters.end()) return;
  dropped = std::move(waiter->done);
  flight->waiters.erase(waiter);
  CountFailure(absl::StatusCode::kCancelled);
  if (flight->waiters.empty()) {
    Retire(*flight);
    pool_->Cancel(*flight);
  }
}

void Scheduler::Count(const Answer& answer, double seconds) {
  if (absl::IsNotFound(answer.status)) return;
  metrics_.JobEnded(answer.status.code(), answer.tier, seconds);
  if (!answer.status.ok()) return;
  metrics_.Add(metrics::Counter::kResultBytes, static_cast<double>(answer.result->size()));
  if (answer.tier != v1::TIER_COMPILED) {
    metrics_.Add(metrics::Counter::kSavedSeconds, answer.saved_seconds);
  }
}

void Scheduler::CountFailure(absl::StatusCode code) {
  // It is the client's mistake, and no error of the server's.
  if (code == absl::StatusCode::kPermissionDenied) code = absl::StatusCode::kInvalidArgument;
  metrics_.JobEnded(code, v1::TIER_UNSPECIFIED, 0);
}

v1::GetStatsResponse Scheduler::Stats() const {
  const auto count = [&](metrics::Counter counter) {
    return static_cast<uint64_t>(metrics_.Get(counter));
  };
  const pool::Pool::Load load = pool_->CurrentLoad();
  v1::GetStatsResponse stats;
  stats.set_version(FOLDRY_VERSION);
  stats.set_build_id(ToHex(build_id_));
  stats.set_uptime_seconds(SecondsSince(started_));
  stats.set_workers(load.workers);
  stats.set_busy_workers(load.busy);
  stats.set_queued_jobs(load.queued);
  stats.set_jobs(metrics_.Jobs());
  stats.set_failed_jobs(metrics_.FailedJobs());
  stats.set_compiles(count(metrics::Counter::kCompiles));
  stats.set_saved_seconds(metrics_.Get(metrics::Counter::kSavedSeconds));
  stats.set_verified_hits(count(metrics::Counter::kVerifiedHits));
  stats.set_mismatches(count(metrics::Counter::kMismatches));
  stats.set_received_source_bytes(count(metrics::Counter::kSourceBytes));
  caches_.Describe(stats);
  return stats;
}

void Scheduler::RefreshMetrics() const {
  const pool::Pool::Load load = pool_->CurrentLoad();
  metrics_.Set(metrics::Gauge::kWorkers, load.workers);
  metrics_.Set(metrics::Gauge::kBusyWorkers, load.busy);
  metrics_.Set(metrics::Gauge::kQueueDepth, static_cast<double>(load.queued));
  caches_.RefreshMetrics();
}

}  // namespace foldry::jobs
