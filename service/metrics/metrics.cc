#include "service/metrics/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <array>
#include <mutex>
#include <utility>
#include <vector>

namespace foldry::metrics {
namespace {

struct SeriesName {
  const char* name;
  const char* help;
  const char* reason = nullptr;
};

constexpr const char* kRestartsHelp = "Workers that ended and were replaced.";
constexpr const char* kRefusedHelp = "Calls that the server refused or cut off.";

// In the order of Counter.
constexpr std::array<SeriesName, static_cast<size_t>(Counter::kCount)> kCounters = {{
    {"foldry_compiles_total", "Jobs that reached a worker."},
    {"foldry_spirv_opt_runs_total", "Runs of spirv-opt."},
    {"foldry_shared_jobs_total", "Jobs that joined an equal job in flight."},
    {"foldry_source_bytes_total", "Bytes of sources that clients sent."},
    {"foldry_result_bytes_total", "Bytes of results for clients."},
    {"foldry_saved_seconds_total", "Compile time of the results that caches answered with."},
    {"foldry_verified_hits_total", "Hits that were compiled again as a check."},
    {"foldry_verify_mismatches_total", "Hits that differed from a fresh compile."},
    {"foldry_worker_restarts_total", kRestartsHelp, "crash"},
    {"foldry_worker_restarts_total", kRestartsHelp, "timeout"},
    {"foldry_worker_restarts_total", kRestartsHelp, "memory"},
    {"foldry_worker_restarts_total", kRestartsHelp, "cancelled"},
    {"foldry_refused_calls_total", kRefusedHelp, "unauthenticated"},
    {"foldry_refused_calls_total", kRefusedHelp, "overloaded"},
    {"foldry_refused_calls_total", kRefusedHelp, "stalled"},
    {"foldry_accept_failures_total", "Times that a connection had to wait for a descriptor."},
}};

// In the order of Gauge.
constexpr std::array<SeriesName, static_cast<size_t>(Gauge::kCount)> kGauges = {{
    {"foldry_workers", "The size of the pool."},
    {"foldry_busy_workers", "Workers that have a job."},
    {"foldry_queue_depth", "Jobs that wait for a worker."},
    {"foldry_queue_bytes", "Bytes of the requests whose jobs have not ended."},
    {"foldry_open_calls", "gRPC calls in progress."},
    {"foldry_unsent_bytes", "Bytes of the results that clients have yet to take."},
    {"foldry_memory_budget_bytes", "The budget of the server, its workers and their tools."},
    {"foldry_resident_bytes", "The memory that the server, its workers and their tools hold."},
    {"foldry_open_files", "Open file descriptors."},
    {"foldry_max_files", "The limit on open file descriptors."},
    {"foldry_reload_failing", "1 while a token file or a certificate cannot be used."},
}};

// The last stands for every other code too.
constexpr std::array<std::pair<absl::StatusCode, const char*>, 7> kOutcomes = {{
    {absl::StatusCode::kOk, "ok"},
    {absl::StatusCode::kInvalidArgument, "invalid"},
    {absl::StatusCode::kOutOfRange, "limit"},
    {absl::StatusCode::kDeadlineExceeded, "timeout"},
    {absl::StatusCode::kResourceExhausted, "overloaded"},
    {absl::StatusCode::kCancelled, "cancelled"},
    {absl::StatusCode::kInternal, "error"},
}};

// Indexed by v1::Tier.
constexpr std::array<const char*, v1::Tier_ARRAYSIZE> kTierLabels = {"none", "compiled", "memory",
                                                                     "disk", "shared"};

// Indexed by Tier.
constexpr std::array<const char*, 4> kCacheLabels = {"memory", "disk", "shared", "bucket"};

// A registry that is brought up to date when it is scraped.
class FreshRegistry : public prometheus::Registry {
 public:
  std::vector<prometheus::MetricFamily> Collect() const override {
    const std::lock_guard lock(mutex_);
    if (refresh_) refresh_();
    return Registry::Collect();
  }

  void SetRefresh(std::function<void()> refresh) {
    const std::lock_guard lock(mutex_);
    refresh_ = std::move(refresh);
  }

 private:
  std::function<void()> refresh_;
  mutable std::mutex mutex_;
};

}  // namespace

struct Metrics::State {
  prometheus::Counter& CounterOf(const char* name, const char* help,
                                 const prometheus::Labels& labels) const {
    return prometheus::BuildCounter().Name(name).Help(help).Register(*registry).Add(labels);
  }

  prometheus::Gauge& GaugeOf(const char* name, const char* help,
                             const prometheus::Labels& labels) const {
    return prometheus::BuildGauge().Name(name).Help(help).Register(*registry).Add(labels);
  }

  prometheus::Histogram& HistogramOf(const char* name, const char* help,
                                     const prometheus::Labels& labels) const {
    const prometheus::Histogram::BucketBoundaries seconds = {
        1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 60};
    return prometheus::BuildHistogram().Name(name).Help(help).Register(*registry).Add(labels,
                                                                                      seconds);
  }

  // Asking the registry for a series takes its lock and hashes the labels, so jobs use these.
  std::shared_ptr<FreshRegistry> registry = std::make_shared<FreshRegistry>();
  std::vector<prometheus::Counter*> counters;
  std::vector<prometheus::Gauge*> gauges;
  std::vector<prometheus::Counter*> outcomes;
  prometheus::Histogram* compile_seconds = nullptr;
  std::array<prometheus::Histogram*, v1::Tier_ARRAYSIZE> job_seconds{};
  struct PerTier {
    prometheus::Histogram* lookup_seconds = nullptr;
    prometheus::Counter* hits = nullptr;
    prometheus::Counter* misses = nullptr;
  };
  std::array<PerTier, kCacheLabels.size()> tiers;
};

Metrics::Metrics() : state_(std::make_unique<State>()) {
  State& state = *state_;
  for (const SeriesName& series : kCounters) {
    prometheus::Labels labels;
    if (series.reason != nullptr) labels["reason"] = series.reason;
    state.counters.push_back(&state.CounterOf(series.name, series.help, labels));
  }
  for (const SeriesName& series : kGauges) {
    state.gauges.push_back(&state.GaugeOf(series.name, series.help, {}));
  }
  for (const auto& outcome : kOutcomes) {
    state.outcomes.push_back(
        &state.CounterOf("foldry_jobs_total", "Jobs that ended.", {{"outcome", outcome.second}}));
  }
  state.compile_seconds = &state.HistogramOf("foldry_compile_duration_seconds",
                                             "Time for which a job held a worker.", {});
  for (int tier = v1::TIER_COMPILED; tier < v1::Tier_ARRAYSIZE; ++tier) {
    state.job_seconds.at(tier) =
        &state.HistogramOf("foldry_job_duration_seconds", "Time from a job's start to its result.",
                           {{"tier", kTierLabels.at(tier)}});
  }
  for (size_t tier = 0; tier < kCacheLabels.size(); ++tier) {
    const char* label = kCacheLabels.at(tier);
    State::PerTier& series = state.tiers.at(tier);
    series.lookup_seconds = &state.HistogramOf("foldry_cache_lookup_duration_seconds",
                                               "Time of a cache lookup.", {{"tier", label}});
    const auto lookups = [&](const char* result) {
      return &state.CounterOf("foldry_cache_lookups_total", "Cache lookups.",
                              {{"tier", label}, {"result", result}});
    };
    series.hits = lookups("hit");
    series.misses = lookups("miss");
  }
}

Metrics::~Metrics() = default;

void Metrics::Add(Counter counter, double amount) {
  state_->counters[static_cast<size_t>(counter)]->Increment(amount);
}

double Metrics::Get(Counter counter) const {
  return state_->counters[static_cast<size_t>(counter)]->Value();
}

void Metrics::Set(Gauge gauge, double value) {
  state_->gauges[static_cast<size_t>(gauge)]->Set(value);
}

void Metrics::JobEnded(absl::StatusCode code, v1::Tier tier, double seconds) {
  size_t outcome = 0;
  while (outcome + 1 < kOutcomes.size() && kOutcomes.at(outcome).first != code) ++outcome;
  state_->outcomes[outcome]->Increment();
  if (tier != v1::TIER_UNSPECIFIED) state_->job_seconds.at(tier)->Observe(seconds);
}

uint64_t Metrics::Jobs() const {
  return static_cast<uint64_t>(state_->outcomes.front()->Value()) + FailedJobs();
}

uint64_t Metrics::FailedJobs() const {
  double failed = 0;
  for (size_t i = 1; i < state_->outcomes.size(); ++i) failed += state_->outcomes[i]->Value();
  return static_cast<uint64_t>(failed);
}

void Metrics::Compiled(double seconds) { state_->compile_seconds->Observe(seconds); }

void Metrics::Lookup(Tier tier, bool hit, double seconds) {
  const State::PerTier& series = state_->tiers.at(static_cast<size_t>(tier));
  (hit ? series.hits : series.misses)->Increment();
  series.lookup_seconds->Observe(seconds);
}

uint64_t Metrics::Lookups(Tier tier, bool hit) const {
  const State::PerTier& series = state_->tiers.at(static_cast<size_t>(tier));
  return static_cast<uint64_t>((hit ? series.hits : series.misses)->Value());
}

void Metrics::SetTier(const TierStats& stats) {
  const prometheus::Labels labels = {{"tier", kCacheLabels.at(static_cast<size_t>(stats.tier))}};
  const auto gauge = [&](const char* name, const char* help, uint64_t value) {
    state_->GaugeOf(name, help, labels).Set(static_cast<double>(value));
  };
  const auto total = [&](const char* name, const char* help, uint64_t value) {
    prometheus::Counter& counter = state_->CounterOf(name, help, labels);
    counter.Increment(static_cast<double>(value) - counter.Value());
  };
  gauge("foldry_cache_healthy", "1 unless the tier is failing.", stats.healthy ? 1 : 0);
  if (stats.tier < Tier::kShared) {
    gauge("foldry_cache_entries", "Entries that the tier holds.", stats.entries);
    gauge("foldry_cache_bytes", "Bytes that the tier holds.", stats.bytes);
    gauge("foldry_cache_capacity_bytes", "The tier's quota.", stats.capacity);
    total("foldry_cache_evictions_total", "Entries dropped for the quota.", stats.evictions);
  }
  total("foldry_cache_damaged_total", "Entries and files found damaged.", stats.damaged);
  total("foldry_cache_errors_total", "Reads and writes that failed.", stats.errors);
  total("foldry_cache_writes_total", "Results that were kept.", stats.writes);
  total("foldry_cache_dropped_writes_total", "Results that were not kept.", stats.dropped_writes);
}

void Metrics::SetBuild(const std::string& version, const std::string& build_id) {
  state_
      ->GaugeOf("foldry_build_info", "The release and the compiler's build identity.",
                {{"version", version}, {"build_id", build_id}})
      .Set(1);
}

std::shared_ptr<prometheus::Collectable> Metrics::Series(std::function<void()> refresh) {
  state_->registry->SetRefresh(std::move(refresh));
  return state_->registry;
}

void Metrics::StopRefreshing() { state_->registry->SetRefresh(nullptr); }

}  // namespace foldry::metrics
