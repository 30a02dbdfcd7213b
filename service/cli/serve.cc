#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "service/base/files.h"
#include "service/base/heap.h"
#include "service/base/log.h"
#include "service/base/resources.h"
#include "service/cache/disk.h"
#include "service/cli/command.h"
#include "service/cli/shared_flags.h"
#include "service/cli/tier_flags.h"
#include "service/jobs/scheduler.h"
#include "service/metrics/exposer.h"
#include "service/rpc/address.h"
#include "service/rpc/server.h"
#include "service/sandbox/landlock.h"

namespace foldry::cli {
namespace {

// Blocks SIGTERM and SIGINT in this thread and in all that it starts from now on.
class StopSignals {
 public:
  StopSignals() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGTERM);
    sigaddset(&signals_, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  bool ArrivesWithin(std::chrono::milliseconds time) const {
    const timespec timeout{0, std::chrono::nanoseconds(time).count()};
    return sigtimedwait(&signals_, nullptr, &timeout) > 0;
  }

 private:
  sigset_t signals_{};
};

// Each client holds a descriptor, and the usual soft limit is 1,024.
void RaiseFileLimit() {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = std::max<rlim_t>(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 65536));
  setrlimit(RLIMIT_NOFILE, &files);
}

void SetProcessGauges(metrics::Metrics& metrics) {
  metrics.Set(metrics::Gauge::kOpenFiles, static_cast<double>(OpenFiles()));
  metrics.Set(metrics::Gauge::kMaxFiles, static_cast<double>(MaxFiles()));
  metrics.Set(metrics::Gauge::kResidentBytes,
              static_cast<double>(PrivateBytesWithDescendants(getpid())));
}

void LogCacheWarning(absl::string_view message) {
  log::Write(log::Level::kWarning, "cache", {{"message", message}});
}

class ServeCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags_ = &flags;
    flags.Text("--listen", "HOST:PORT", server_.listen, "Where to serve gRPC; port 0 picks one");
    flags.Text("--metrics", "HOST:PORT", metrics_address_, "Where to serve Prometheus metrics");
    flags.Text("--address-file", "FILE", address_file_, "Write the address here once it answers");
    flags.Choice("--log-level", log_levels_, log_level_, "The least that is logged");
    flags.Seconds("--drain-timeout", drain_seconds_, "How long calls may go on after SIGTERM");
    flags.Size("--memory", memory_bytes_,
               "For the server, its workers and their tools; sizes below shrink to fit");

    flags.Group("Cache");
    flags.Size("--memory-cache-size", sizes_.memory_cache, "Memory for results");
    flags.Size("--source-cache-size", sizes_.source_cache, "Memory for uploaded sources");
    flags.Text("--cache-dir", "DIR", local_.cache_dir, "Keep results on disk too");
    flags.Size("--cache-size", local_.disk_cache_bytes, "The quota of --cache-dir");
    tiers_.Declare(flags);
    flags.Text("--namespace", "NAME", jobs_.cache_namespace, "Change it to abandon old entries");
    flags.Share("--verify-hits", jobs_.verify_share, "Compile this share of hits again, 0 to 1");

    flags.Group("Workers");
    DeclareWorkerFlags(flags, local_);

    flags.Group("Access");
    rpc::SecretFiles& secrets = server_.secrets;
    flags.Text("--token-file", "FILE", secrets.tokens, "Require one of these tokens, one a line");
    flags.Text("--tls-cert", "FILE", secrets.tls_cert, "Serve TLS with this certificate chain");
    flags.Text("--tls-key", "FILE", secrets.tls_key, "The certificate's private key");
    flags.Text("--tls-client-ca", "FILE", secrets.tls_client_ca,
               "Require client certificates from this authority");
    flags.Switch("--allow-unauthenticated", server_.allow_unauthenticated,
                 "Listen beyond loopback with neither of those");
    flags.Switch("--allow-unconfined", allow_unconfined_, "Run compilers even without Landlock");

    flags.Group("Limits");
    flags.Size("--max-source-size", sizes_.max_source, "The largest source");
    flags.Count("--max-jobs", server_.max_jobs, "The most jobs in one call");
    flags.Count("--max-calls", server_.max_calls, "The most calls at once");
    flags.Size("--queue-size", sizes_.queue, "Memory for the jobs that have not ended");
    flags.Seconds("--stall-timeout", server_.stall_seconds, "How long a client may not read");
    flags.Seconds("--max-connection-age", server_.max_connection_seconds,
                  "When a client must connect anew; 0 for never");
    flags.Count("--rpc-threads", server_.threads, "Network threads; by default 1 per 4 cores");
  }

  absl::StatusOr<int> Run() override {
    StopPassingOnHugePages();
    const StopSignals stop;
    std::signal(SIGPIPE, SIG_IGN);
    RaiseFileLimit();
    // With a heap for each thread, what one has freed would be of no use to the others.
    mallopt(M_ARENA_MAX, 1);
    log::Start(static_cast<log::Level>(
        std::find(log_levels_.begin(), log_levels_.end(), log_level_) - log_levels_.begin()));

    metrics::Metrics metrics;
    FOLDRY_ASSIGN_OR_RETURN(jobs::Config config, SchedulerConfig());
    metrics.Set(metrics::Gauge::kMemoryBudget, static_cast<double>(server_.memory.total));
    FOLDRY_ASSIGN_OR_RETURN(const auto scheduler,
                            jobs::Scheduler::Create(std::move(config), metrics));
    FOLDRY_RETURN_IF_ERROR(scheduler->WarmUp());
    FOLDRY_ASSIGN_OR_RETURN(const auto server, rpc::Server::Start(server_, *scheduler, metrics));
    const absl::Cleanup stop_metrics = [&] { metrics.StopRefreshing(); };
    FOLDRY_RETURN_IF_ERROR(ServeMetrics(metrics, *scheduler, *server));
    FOLDRY_RETURN_IF_ERROR(Announce(*server, scheduler->Stats()));

    HeapTrimmer heap;
    while (!stop.ArrivesWithin(std::chrono::milliseconds(250))) heap.Tend(server->Sweep() == 0);

    log::Write(log::Level::kInfo, "draining");
    server->BeginDrain();
    const Clock::time_point start = Clock::now();
    // A second signal ends the wait.
    while (server->Sweep() > 0 && SecondsSince(start) < drain_seconds_ &&
           !stop.ArrivesWithin(std::chrono::milliseconds(20))) {
    }
    log::Write(log::Level::kInfo, "stopping", {{"open_calls", absl::StrCat(server->Sweep())}});
    return 0;
  }

 private:
  // An error is the reason why no compiler may run.
  absl::Status Confinement() const {
    absl::Status kernel = sandbox::CheckKernel();
    if (kernel.ok()) return kernel;
    const std::string cause = absl::StrCat(kernel.message(), ", so a job cannot be fully confined");
    log::Write(log::Level::kWarning, "unconfined",
               {{"cause", cause},
                {"effect", allow_unconfined_ ? "compilers run all the same"
                                             : "compilers are refused; see --allow-unconfined"}});
    return allow_unconfined_ ? absl::OkStatus()
                             : Invalid(cause, "; see the server's --allow-unconfined");
  }

  absl::StatusOr<jobs::Config> SchedulerConfig() {
    FOLDRY_RETURN_IF_ERROR(CheckWorkerFlags(local_));
    if (server_.threads > 1024) return Invalid("--rpc-threads is at most 1024");
    jobs::Config config = jobs_;
    config.worker_program = local_.worker_program;
    config.tools = {.paths = local_.tools, .confinement = Confinement()};
    if (!local_.cache_dir.empty()) {
      FOLDRY_ASSIGN_OR_RETURN(
          config.disk,
          cache::OpenDiskStore({local_.cache_dir, local_.disk_cache_bytes, LogCacheWarning}));
    }
    FOLDRY_ASSIGN_OR_RETURN(config.shared, tiers_.Open(LogCacheWarning));

    FOLDRY_RETURN_IF_ERROR(PlanMemory({config.disk != nullptr ? 1U : 0U, config.shared.size()}));
    const jobs::MemorySizes& sizes = server_.memory.sizes;
    config.workers = sizes.workers;
    config.limits = {local_.job_seconds, sizes.job, server_.memory.pool};
    config.memory_cache_bytes = sizes.memory_cache;
    config.source_cache_bytes = sizes.source_cache;
    return config;
  }

  absl::Status PlanMemory(jobs::TierCount tiers) {
    sizes_.workers = local_.workers;
    sizes_.job = local_.job_memory_bytes;
    server_.memory = jobs::PlanMemory(memory_bytes_, sizes_, AvailableCores(), tiers);
    const jobs::MemoryPlan& plan = server_.memory;
    const bool fits = plan.total <= memory_bytes_;
    if (!fits && memory_bytes_ != available_bytes_) {
      return Invalid("--memory of ", memory_bytes_, " bytes is too little for these tiers and ",
                     "--workers ", plan.sizes.workers,
                     "; give more, as in 2GiB, or fewer of those");
    }
    using Sizes = jobs::MemorySizes;
    std::vector<absl::string_view> cut;
    for (const auto& [flag, size] : {std::pair{"--memory-cache-size", &Sizes::memory_cache},
                                     {"--source-cache-size", &Sizes::source_cache},
                                     {"--queue-size", &Sizes::queue},
                                     {"--max-source-size", &Sizes::max_source},
                                     {"--job-memory", &Sizes::job}}) {
      if (sizes_.*size != plan.sizes.*size && flags_->WasGiven(absl::StripPrefix(flag, "--"))) {
        cut.emplace_back(flag);
      }
    }
    log::Write(fits && cut.empty() ? log::Level::kInfo : log::Level::kWarning,
               fits ? "memory" : "memory_short",
               {{"total", absl::StrCat(plan.total)},
                {"memory_cache_size", absl::StrCat(plan.sizes.memory_cache)},
                {"source_cache_size", absl::StrCat(plan.sizes.source_cache)},
                {"queue_size", absl::StrCat(plan.sizes.queue)},
                {"max_source_size", absl::StrCat(plan.sizes.max_source)},
                {"unsent_results", absl::StrCat(plan.sizes.unsent)},
                {"all_workers", absl::StrCat(plan.pool)},
                {"job_memory", absl::StrCat(plan.sizes.job)},
                {"cut_to_fit", absl::StrJoin(cut, " ")}});
    return absl::OkStatus();
  }

  absl::Status ServeMetrics(metrics::Metrics& metrics, const jobs::Scheduler& scheduler,
                            const rpc::Server& server) {
    if (metrics_address_.empty()) return absl::OkStatus();
    FOLDRY_ASSIGN_OR_RETURN(const auto endpoints, rpc::Resolve(metrics_address_));
    rpc::Endpoint endpoint = rpc::ToListenOn(endpoints);
    const auto series = metrics.Series([&] {
      scheduler.RefreshMetrics();
      server.RefreshMetrics();
      SetProcessGauges(metrics);
    });
    FOLDRY_ASSIGN_OR_RETURN(endpoint.port, metrics::Expose(endpoint.ToString(), series));
    metrics_address_ = endpoint.ToString();
    return absl::OkStatus();
  }

  absl::Status Announce(const rpc::Server& server, const v1::GetStatsResponse& stats) const {
    log::Write(log::Level::kInfo, "listening",
               {{"address", server.address()},
                {"metrics", metrics_address_},
                {"workers", absl::StrCat(stats.workers())},
                {"version", stats.version()},
                {"build_id", stats.build_id()}});
    if (address_file_.empty()) return absl::OkStatus();
    const absl::Status status = WriteFileAtomically(address_file_, server.address() + "\n");
    return {status.code(), absl::StrCat(address_file_, ": ", status.message())};
  }

  // In the order of log::Level.
  const std::vector<std::string> log_levels_ = {"debug", "info", "warning", "error"};

  const Flags* flags_ = nullptr;
  rpc::ServerOptions server_;
  jobs::Config jobs_;
  jobs::MemorySizes sizes_;
  const uint64_t available_bytes_ = AvailableMemory();
  uint64_t memory_bytes_ = available_bytes_;
  client::LocalOptions local_;
  TierFlags tiers_;
  std::string metrics_address_;
  std::string address_file_;
  std::string log_level_ = "info";
  double drain_seconds_ = 25;
  bool allow_unconfined_ = false;
};

}  // namespace

std::unique_ptr<Command> NewServeCommand() { return std::make_unique<ServeCommand>(); }

}  // namespace foldry::cli
