#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <optional>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"
#include "service/base/files.h"
#include "service/base/log.h"
#include "service/cache/disk.h"
#include "service/cli/command.h"
#include "service/cli/shared_flags.h"
#include "service/cli/tier_flags.h"
#include "service/jobs/scheduler.h"
#include "service/metrics/exposer.h"
#include "service/rpc/address.h"
#include "service/rpc/server.h"
#include "service/rpc/tokens.h"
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

void LogCacheWarning(absl::string_view message) {
  log::Write(log::Level::kWarning, "cache", {{"message", message}});
}

class ServeCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Text("--listen", "HOST:PORT", server_.listen, "Where to serve gRPC; port 0 picks one");
    flags.Text("--metrics", "HOST:PORT", metrics_address_, "Where to serve Prometheus metrics");
    flags.Text("--address-file", "FILE", address_file_, "Write the address here once it answers");
    flags.Choice("--log-level", log_levels_, log_level_, "The least that is logged");
    flags.Seconds("--drain-timeout", drain_seconds_, "How long calls may go on after SIGTERM");

    flags.Group("Cache");
    flags.Size("--memory-cache-size", jobs_.memory_cache_bytes, "Memory for results");
    flags.Size("--source-cache-size", jobs_.source_cache_bytes, "Memory for uploaded sources");
    flags.Text("--cache-dir", "DIR", local_.cache_dir, "Keep results on disk too");
    flags.Size("--cache-size", local_.disk_cache_bytes, "The quota of --cache-dir");
    tiers_.Declare(flags);
    flags.Text("--namespace", "NAME", jobs_.cache_namespace, "Change it to abandon old entries");
    flags.Share("--verify-hits", jobs_.verify_share, "Compile this share of hits again, 0 to 1");

    flags.Group("Workers");
    DeclareWorkerFlags(flags, local_);

    flags.Group("Access");
    flags.Text("--token-file", "FILE", token_file_, "Require one of these tokens, one a line");
    flags.Text("--tls-cert", "FILE", tls_cert_file_, "Serve TLS with this certificate chain");
    flags.Text("--tls-key", "FILE", tls_key_file_, "The certificate's private key");
    flags.Text("--tls-client-ca", "FILE", tls_client_ca_file_,
               "Require client certificates from this authority");
    flags.Switch("--allow-unauthenticated", server_.allow_unauthenticated,
                 "Listen beyond loopback with neither of those");
    flags.Switch("--allow-unconfined", allow_unconfined_,
                 "Run shader compilers even without Landlock");

    flags.Group("Limits");
    flags.Size("--max-source-size", server_.max_source_bytes, "The largest source");
    flags.Count("--max-jobs", server_.max_jobs, "The most jobs in one call");
    flags.Count("--max-calls", server_.max_calls, "The most calls at once");
    flags.Size("--queue-size", server_.queue_bytes, "Memory for the jobs that have not ended");
    flags.Seconds("--stall-timeout", server_.stall_seconds, "How long a client may not read");
    flags.Count("--rpc-threads", server_.threads, "Network threads; by default 1 per 4 cores");
  }

  absl::StatusOr<int> Run() override {
    const StopSignals stop;
    std::signal(SIGPIPE, SIG_IGN);
    RaiseFileLimit();
    log::Start(static_cast<log::Level>(
        std::find(log_levels_.begin(), log_levels_.end(), log_level_) - log_levels_.begin()));
    FOLDRY_RETURN_IF_ERROR(ReadSecrets());

    metrics::Metrics metrics;
    FOLDRY_ASSIGN_OR_RETURN(jobs::Config config, SchedulerConfig());
    FOLDRY_ASSIGN_OR_RETURN(const auto scheduler,
                            jobs::Scheduler::Create(std::move(config), metrics));
    FOLDRY_RETURN_IF_ERROR(scheduler->WarmUp());
    FOLDRY_ASSIGN_OR_RETURN(const auto server, rpc::Server::Start(server_, *scheduler, metrics));
    const absl::Cleanup stop_metrics = [&] { metrics.StopRefreshing(); };
    FOLDRY_RETURN_IF_ERROR(ServeMetrics(metrics, *scheduler, *server));
    FOLDRY_RETURN_IF_ERROR(Announce(*server, scheduler->Stats()));

    while (!stop.ArrivesWithin(std::chrono::milliseconds(250))) server->Sweep();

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
  absl::Status ReadSecrets() {
    if (!token_file_.empty()) {
      FOLDRY_ASSIGN_OR_RETURN(server_.tokens, rpc::ReadTokenFile(token_file_));
    }
    FOLDRY_ASSIGN_OR_RETURN(server_.tls_cert, ReadPem(tls_cert_file_, "CERTIFICATE"));
    FOLDRY_ASSIGN_OR_RETURN(server_.tls_key, ReadPem(tls_key_file_, "PRIVATE KEY"));
    FOLDRY_ASSIGN_OR_RETURN(server_.tls_client_ca, ReadPem(tls_client_ca_file_, "CERTIFICATE"));
    return absl::OkStatus();
  }

  // An error is the reason why no compiler may run.
  absl::Status Confinement() const {
    absl::Status kernel = sandbox::CheckKernel();
    if (kernel.ok()) return kernel;
    const std::string cause = absl::StrCat(kernel.message(), ", so a job cannot be fully confined");
    log::Write(
        log::Level::kWarning, "unconfined",
        {{"cause", cause},
         {"effect", allow_unconfined_ ? "shader compilers run all the same"
                                      : "shader compilers are refused; see --allow-unconfined"}});
    return allow_unconfined_ ? absl::OkStatus()
                             : Invalid(cause, "; see the server's --allow-unconfined");
  }

  absl::StatusOr<jobs::Config> SchedulerConfig() {
    FOLDRY_RETURN_IF_ERROR(CheckWorkerFlags(local_));
    if (server_.threads > 1024) return Invalid("--rpc-threads is at most 1024");
    jobs::Config config = jobs_;
    config.worker_program = local_.worker_program;
    config.workers = local_.workers;
    config.limits = {local_.job_seconds, local_.job_memory_bytes};
    config.tools = {.paths = local_.tools, .confinement = Confinement()};
    if (!local_.cache_dir.empty()) {
      FOLDRY_ASSIGN_OR_RETURN(
          config.disk,
          cache::OpenDiskStore({local_.cache_dir, local_.disk_cache_bytes, LogCacheWarning}));
    }
    FOLDRY_ASSIGN_OR_RETURN(config.shared, tiers_.Open(LogCacheWarning));
    return config;
  }

  absl::Status ServeMetrics(metrics::Metrics& metrics, const jobs::Scheduler& scheduler,
                            const rpc::Server& server) {
    if (metrics_address_.empty()) return absl::OkStatus();
    FOLDRY_ASSIGN_OR_RETURN(const auto endpoints, rpc::Resolve(metrics_address_));
    rpc::Endpoint endpoint = rpc::ToListenOn(endpoints);
    const auto series = metrics.Series([&] {
      scheduler.RefreshMetrics();
      server.RefreshMetrics();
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

  rpc::ServerOptions server_;
  jobs::Config jobs_;
  client::LocalOptions local_;
  TierFlags tiers_;
  std::string metrics_address_;
  std::string address_file_;
  std::string log_level_ = "info";
  double drain_seconds_ = 25;
  bool allow_unconfined_ = false;
  std::string token_file_;
  std::string tls_cert_file_;
  std::string tls_key_file_;
  std::string tls_client_ca_file_;
};

}  // namespace

std::unique_ptr<Command> NewServeCommand() { return std::make_unique<ServeCommand>(); }

}  // namespace foldry::cli
