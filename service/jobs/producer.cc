#include "service/jobs/producer.h"

#include <optional>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "service/base/fields.h"
#include "service/base/result.h"
#include "service/base/wire.h"
#include "service/jobs/names.h"

namespace foldry::jobs {
namespace {

// A module of this size compiles in about a millisecond.
constexpr size_t kBriefSourceBytes = size_t{128} << 10;

// One upload can serve any number of paths, so the limit on a source does not bound this.
constexpr size_t kMaxToolJobBytes = size_t{256} << 20;

// A compiler's standard input, and then its files.
absl::StatusOr<std::vector<SourcePtr>> PartsOf(const Job& job) {
  size_t bytes = 0;
  for (const SourcePtr& file : job.files) bytes += file->size();
  if (bytes > kMaxToolJobBytes) {
    return absl::OutOfRangeError("the job's files together are larger than the limit of 256 MiB");
  }
  std::vector<SourcePtr> parts = {job.source};
  parts.insert(parts.end(), job.files.begin(), job.files.end());
  return parts;
}

Answer Compiled(absl::StatusOr<std::string> result) {
  if (!result.ok()) return {result.status()};
  return {.result = std::make_shared<const std::string>(*std::move(result)),
          .tier = v1::TIER_COMPILED};
}

}  // namespace

struct Producer::Context {
  absl::StatusOr<std::string> Call(worker::Step step, absl::string_view task,
                                   const SourcePtr& source,
                                   absl::Span<const SourcePtr> parts = {}) const {
    FieldWriter snapshots;
    for (const auto& tool : tools) snapshots.Text(tool->Serialize());
    return worker.Call({step, task, snapshots.Finish(), source, parts});
  }

  pool::Worker& worker;
  const Job& job;
  const JobTools& tools;
  bool afresh;
};

Answer Producer::Produce(pool::Worker& worker, const Job& job, const JobTools& tools, bool afresh) {
  const Context context{worker, job, tools, afresh};
  const Task& task = *job.task;
  // A module is its own canonical form, and a worker would only say so.
  if (task.no_cache || task.is_tool_run || StartsAsModule(*job.source)) return Compile(context);

  const auto reply = context.Call(worker::Step::kCanonicalize, task.canonical, job.source);
  const std::optional<Digest> form = reply.ok() ? DigestFromBytes(*reply) : std::nullopt;
  if (!form) {
    metrics_.Add(metrics::Counter::kCompiles);
    return {reply.ok() ? absl::InternalError("the worker's reply is no digest") : reply.status()};
  }
  return Once(context, keys_.OfGraph(task, tools, *form), [&] { return Compile(context); });
}

std::optional<pool::Request> Producer::BriefRequest(const Job& job) {
  const Task& task = *job.task;
  if (!task.tools.empty() || job.source->size() > kBriefSourceBytes ||
      !StartsAsModule(*job.source)) {
    return std::nullopt;
  }
  return pool::Request{.task = task.canonical, .source = job.source};
}

Answer Producer::Compile(const Context& context) {
  const Task& task = *context.job.task;
  const Clock::time_point start = Clock::now();
  metrics_.Add(metrics::Counter::kCompiles);
  SourcePtr source = context.job.source;
  absl::StatusOr<std::vector<SourcePtr>> parts = std::vector<SourcePtr>();
  if (task.is_tool_run && task.tools.front()->adapter != nullptr) {
    source = std::make_shared<const std::string>();
    parts = PartsOf(context.job);
  } else if (task.is_tool_run) {
    metrics_.Add(metrics::Counter::kToolRuns);
  }
  if (!parts.ok()) return {parts.status()};
  Answer answer = Compiled(context.Call(worker::Step::kRun, task.canonical, source, *parts));
  if (answer.status.ok() && !task.then.empty()) answer = Then(context, answer.result);
  // The wait for one job of a group may have covered the others too.
  const bool may_be_grouped = answer.status.ok() && BriefRequest(context.job);
  metrics_.Compiled(may_be_grouped ? CompileSeconds(*answer.result) : SecondsSince(start));
  return answer;
}

Answer Producer::Then(const Context& context, const cache::Value& folded) {
  const Task& task = *context.job.task;
  const ResultParts parts = SplitResult(*folded);
  const auto optimise = [&] {
    metrics_.Add(metrics::Counter::kToolRuns);
    const auto module = std::make_shared<const std::string>(parts.artifact);
    return Compiled(context.Call(worker::Step::kThen, task.then, module));
  };
  Answer optimised =
      task.no_cache
          ? optimise()
          : Once(context, keys_.OfThen(task, context.tools, Sha256(parts.artifact)), optimise);
  if (!optimised.status.ok()) return optimised;
  const ResultParts last = SplitResult(*optimised.result);
  // Serialized messages merge by joining: this keeps the diagnostics and times of both steps.
  std::string result = parts.details + last.details;
  wire::AppendBytes(result, v1::Result::kArtifactFieldNumber, last.artifact);
  wire::AppendBytes(result, v1::Result::kSignatureFieldNumber,
                    WithNamesOf(parts.signature, last.signature));
  return Compiled(std::move(result));
}

Answer Producer::Once(const Context& context, const Digest& key, absl::FunctionRef<Answer()> make) {
  {
    std::unique_lock lock(mutex_);
    while (!steps_in_flight_.insert(key).second) {
      if (absl::Status status = context.worker.CheckJob(); !status.ok()) return {status};
      step_ended_.wait_for(lock, std::chrono::milliseconds(20));
      // The other job may be waiting for this one's memory.
      lock.unlock();
      context.worker.ShedMemory();
      lock.lock();
    }
  }
  const absl::Cleanup release = [&] {
    const std::lock_guard lock(mutex_);
    steps_in_flight_.erase(key);
    step_ended_.notify_all();
  };
  if (!context.afresh) {
    if (auto hit = caches_.FromMemory(key)) return *std::move(hit);
    if (auto hits = caches_.FromSlowTiers({key}); hits.front()) return *std::move(hits.front());
  }
  Answer answer = make();
  if (answer.status.ok()) caches_.Put(key, answer.result);
  return answer;
}

}  // namespace foldry::jobs
