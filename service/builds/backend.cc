#include "service/builds/backend.h"

#include <sys/stat.h>

#include <future>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "service/base/clock.h"
#include "service/base/fields.h"
#include "service/builds/cache_warnings.h"
#include "service/client/local.h"
#include "service/client/remote.h"

namespace foldry::builds {
namespace {

constexpr uint64_t kMemoryCacheBytes = uint64_t{128} << 20;
constexpr std::chrono::milliseconds kCancelPeriod(200);
// A server that took this long to fail is left alone for a while, or every command would wait.
constexpr double kSlowFailureSeconds = 1;
constexpr double kServerRestSeconds = 60;

// Builds that bring ever new settings must not fill the daemon. What is in use lives on in its
// user.
template <typename Value>
std::shared_ptr<Value>& SlotFor(std::map<std::string, std::shared_ptr<Value>>& kept,
                                const std::string& key, size_t most) {
  if (kept.size() >= most && !kept.contains(key)) kept.clear();
  return kept[key];
}

std::string KeyOf(const cache::BucketOptions& bucket) {
  return FieldWriter()
      .List({bucket.url, bucket.ca_file, bucket.http_proxy, bucket.https_proxy, bucket.no_proxy,
             bucket.token, bucket.token_file, bucket.endpoint, bucket.region, bucket.access_key_id,
             bucket.secret_access_key, bucket.session_token})
      .Text(absl::StrCat(bucket.timeout_seconds, " ", bucket.max_value_bytes,
                         bucket.read_only ? " read-only" : ""))
      .Finish();
}

std::string KeyOf(const client::LocalOptions& local, bool no_cache) {
  struct stat worker {};
  if (!local.worker_program.empty()) stat(local.worker_program.c_str(), &worker);
  return FieldWriter()
      .Text(no_cache ? "" : local.cache_dir)
      .Text(no_cache ? "" : KeyOf(local.bucket))
      .Text(local.worker_program)
      .Text(absl::StrCat(local.disk_cache_bytes, " ", local.workers, " ", local.job_seconds, " ",
                         local.job_memory_bytes, " ", worker.st_ino, " ", worker.st_ctim.tv_sec,
                         " ", worker.st_ctim.tv_nsec, no_cache ? " uncached" : ""))
      .Finish();
}

std::string KeyOf(const client::RemoteOptions& remote) {
  return FieldWriter()
      .List({remote.server, remote.token, remote.tls_ca, remote.tls_cert, remote.tls_key,
             remote.tls_name})
      .Text(absl::StrCat(remote.timeout_seconds, " ", remote.wait_seconds, remote.tls ? " tls" : "",
                         remote.fallback ? " fallback" : ""))
      .Finish();
}

absl::StatusOr<v1::Result> RunOn(client::Remote& remote, const client::Request& request,
                                 const std::atomic<bool>& cancelled) {
  absl::StatusOr<v1::Result> result;
  const auto load = [&](size_t) { return absl::StatusOr<client::Request>(request); };
  const auto done = [&](size_t, const client::Reply& reply) {
    result = reply.status.ok() ? absl::StatusOr<v1::Result>(reply.ToResult()) : reply.status;
  };
  client::Feed feed(1, load, done, &cancelled);
  FOLDRY_RETURN_IF_ERROR(remote.Run(feed));
  return result;
}

}  // namespace

LocalTool LocalTool::Find(const tools::ToolInfo& info, const Settings& settings,
                          const Environment& environment) {
  std::string given = client::ToolPaths(settings.options.local)[info.name];
  std::string program = tools::FindProgram(info, given, environment);
  return {info, environment, std::move(given), std::move(program)};
}

// Workers, and the caches in front of them.
struct Backend::Engine {
  std::shared_ptr<jobs::Toolbox> ToolboxFor(const LocalTool& tool) {
    const std::string& path = tool.program.empty() ? tool.given : tool.program;
    std::vector<std::string> parts = tools::ToolVariables(tool.environment);
    parts.insert(parts.end(), {tool.info.name, path});
    const std::lock_guard lock(mutex);
    auto& toolbox = SlotFor(toolboxes, absl::StrJoin(parts, "\n"), 64);
    if (toolbox == nullptr) {
      toolbox = std::make_shared<jobs::Toolbox>(
          jobs::ToolSettings{{{tool.info.name, path}}, tool.environment}, disk);
    }
    return toolbox;
  }

  metrics::Metrics metrics;
  std::shared_ptr<cache::Store> disk;
  std::string cache_warning;
  std::string build_id;
  std::unique_ptr<jobs::Scheduler> scheduler;
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<jobs::Toolbox>> toolboxes;
};

// The connections to one set of servers. Each serves one command at a time.
struct Backend::Farm {
  explicit Farm(client::RemoteOptions given) : options(std::move(given)) {}

  const client::RemoteOptions options;
  std::mutex mutex;
  std::vector<std::unique_ptr<client::Remote>> idle;
  Clock::time_point resting_until;
  absl::Status failure;
};

Backend::Backend() = default;
Backend::~Backend() = default;

absl::StatusOr<std::shared_ptr<Backend::Engine>> Backend::EngineFor(const Settings& settings) {
  const bool no_cache = settings.job.no_cache();
  const std::string key = KeyOf(settings.options.local, no_cache);
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Engine>& slot = SlotFor(engines_, key, 4);
  if (slot != nullptr) return slot;

  auto engine = std::make_shared<Engine>();
  client::Options options = settings.options;
  if (!options.warn) {
    options.warn = [folder = options.local.cache_dir](const std::string& message) {
      CacheWarnings(folder).Add(message);
    };
  }
  jobs::Config config = client::LocalConfig(options, !no_cache, engine->cache_warning);
  config.memory_cache_bytes = kMemoryCacheBytes;
  engine->disk = config.disk;
  FOLDRY_ASSIGN_OR_RETURN(engine->scheduler,
                          jobs::Scheduler::Create(std::move(config), engine->metrics));
  engine->build_id = engine->scheduler->Stats().build_id();
  return slot = std::move(engine);
}

absl::StatusOr<std::shared_ptr<const tools::Snapshot>> Backend::Identify(const Settings& settings,
                                                                         const LocalTool& tool) {
  FOLDRY_ASSIGN_OR_RETURN(const std::shared_ptr<Engine> engine, EngineFor(settings));
  return engine->ToolboxFor(tool)->Current(tool.info);
}

absl::StatusOr<v1::Result> Backend::RunHere(const Settings& settings, const LocalTool& tool,
                                            const client::Request& request,
                                            const std::atomic<bool>& cancelled, Trail& trail) {
  FOLDRY_ASSIGN_OR_RETURN(const std::shared_ptr<Engine> engine, EngineFor(settings));
  trail.cache_warning = engine->cache_warning;
  trail.build_id = engine->build_id;
  jobs::Job job{.digest = Sha256(*request.source),
                .source = request.source,
                .files = request.files,
                .toolbox = engine->ToolboxFor(tool)};
  FOLDRY_ASSIGN_OR_RETURN(job.task, jobs::Task::From(*request.job));

  const auto promise = std::make_shared<std::promise<jobs::Answer>>();
  std::future<jobs::Answer> future = promise->get_future();
  const auto done = [promise](const jobs::Answer& answer) { promise->set_value(answer); };
  jobs::Scheduler::Ticket ticket;
  if (const auto answer = engine->scheduler->Submit(job, ticket, done)) done(*answer);
  while (future.wait_for(kCancelPeriod) != std::future_status::ready) {
    if (!cancelled) continue;
    engine->scheduler->Cancel(ticket);
    return absl::CancelledError("nobody waits for the job");
  }
  const jobs::Answer answer = future.get();
  FOLDRY_RETURN_IF_ERROR(answer.status);
  return client::ReplyOf(*answer.result, answer.tier).ToResult();
}

absl::StatusOr<v1::Result> Backend::RunOnServer(const client::RemoteOptions& options,
                                                bool can_fall_back, const client::Request& request,
                                                const std::atomic<bool>& cancelled) {
  std::unique_lock lock(mutex_);
  std::shared_ptr<Farm>& slot = SlotFor(farms_, KeyOf(options), 8);
  if (slot == nullptr) slot = std::make_shared<Farm>(options);
  const std::shared_ptr<Farm> farm = slot;
  lock = std::unique_lock(farm->mutex);
  if (can_fall_back && Clock::now() < farm->resting_until) return farm->failure;
  std::unique_ptr<client::Remote> remote;
  if (!farm->idle.empty()) {
    remote = std::move(farm->idle.back());
    farm->idle.pop_back();
  }
  lock.unlock();

  const Clock::time_point start = Clock::now();
  absl::StatusOr<v1::Result> result = absl::UnavailableError("no connection is open");
  if (remote != nullptr) result = RunOn(*remote, request, cancelled);
  // An idle connection may have outlived its server, while a new server listens there.
  if (absl::IsUnavailable(result.status()) && SecondsSince(start) < kSlowFailureSeconds) {
    remote = std::make_unique<client::Remote>(farm->options);
    result = RunOn(*remote, request, cancelled);
  }

  lock.lock();
  if (!absl::IsUnavailable(result.status())) {
    farm->idle.push_back(std::move(remote));
    return result;
  }
  farm->failure = absl::UnavailableError(
      absl::StrCat("no server answers at ", options.server, " (", result.status().message(), ")"));
  if (SecondsSince(start) >= kSlowFailureSeconds && !cancelled) {
    farm->resting_until = Clock::now() + FromSeconds(kServerRestSeconds);
  }
  return farm->failure;
}

absl::StatusOr<v1::Result> Backend::Run(const Settings& settings, const LocalTool& tool,
                                        const client::Request& request,
                                        const std::atomic<bool>& cancelled, Trail& trail) {
  const client::RemoteOptions& remote = settings.options.remote;
  if (!remote.server.empty()) {
    const bool is_compiler = tool.info.adapter != nullptr;
    const bool can_fall_back = remote.fallback && (!is_compiler || !tool.program.empty());
    absl::StatusOr<v1::Result> result = RunOnServer(remote, can_fall_back, request, cancelled);
    const absl::Status& status = result.status();
    const bool lacks_tool = absl::IsFailedPrecondition(status) || absl::IsUnimplemented(status);
    if (!can_fall_back || !(absl::IsUnavailable(status) || (is_compiler && lacks_tool)))
      return result;
    trail.fallback = std::string(status.message());
  }
  return RunHere(settings, tool, request, cancelled, trail);
}

}  // namespace foldry::builds
