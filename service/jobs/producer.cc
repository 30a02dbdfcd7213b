#include "service/jobs/producer.h"

#include <optional>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "service/base/result.h"

namespace foldry::jobs {
namespace {

// A module of this size compiles in about a millisecond.
constexpr size_t kBriefSourceBytes = size_t{128} << 10;

// Only a shortcut: a module is its own canonical form, and a worker would say so.
bool StartsAsModule(absl::string_view source) {
  return absl::StartsWith(source, "\x03\x02\x23\x07") ||
         absl::StartsWith(source, "\x07\x23\x02\x03");
}

Answer Compiled(absl::StatusOr<std::string> result) {
  if (!result.ok()) return {result.status()};
  return {.result = std::make_shared<const std::string>(*std::move(result)),
          .tier = v1::TIER_COMPILED};
}

}  // namespace

struct Producer::Context {
  absl::StatusOr<std::string> Call(worker::Step step, absl::string_view task,
                                   const SourcePtr& source) const {
    const std::string opt = tools.spirv_opt ? tools.spirv_opt->Serialize() : "";
    const std::string val = tools.spirv_val ? tools.spirv_val->Serialize() : "";
    return worker.Call({step, task, opt, val, source});
  }

  pool::Worker& worker;
  const Job& job;
  const JobTools& tools;
  bool afresh;
};

Answer Producer::Produce(pool::Worker& worker, const Job& job, const JobTools& tools, bool afresh) {
  const Context context{worker, job, tools, afresh};
  const Task& task = *job.task;
  if (task.no_cache || task.is_spirv_opt || StartsAsModule(*job.source)) return Compile(context);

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
  if (task.is_spirv_opt || task.validates || !task.then.empty() ||
      job.source->size() > kBriefSourceBytes || !StartsAsModule(*job.source)) {
    return std::nullopt;
  }
  return pool::Request{.task = task.canonical, .source = job.source};
}

Answer Producer::Compile(const Context& context) {
  const Task& task = *context.job.task;
  const Clock::time_point start = Clock::now();
  metrics_.Add(metrics::Counter::kCompiles);
  if (task.is_spirv_opt) metrics_.Add(metrics::Counter::kToolRuns);
  Answer answer = Compiled(context.Call(worker::Step::kRun, task.canonical, context.job.source));
  if (answer.status.ok() && !task.then.empty()) answer = Then(context, answer.result);
  metrics_.Compiled(SecondsSince(start));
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
  // Serialized messages merge by joining: this keeps the diagnostics and times of both steps.
  return Compiled(parts.details + *optimised.result);
}

Answer Producer::Once(const Context& context, const Digest& key, absl::FunctionRef<Answer()> make) {
  {
    std::unique_lock lock(mutex_);
    while (!steps_in_flight_.insert(key).second) {
      if (absl::Status status = context.worker.CheckJob(); !status.ok()) return {status};
      step_ended_.wait_for(lock, std::chrono::milliseconds(20));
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
