// Makes the result of a job that no cache has, with a worker. Some of the steps have keys of their
// own, which only a worker can compute: a graph's canonical form, and the module that `then` gets.
#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "service/jobs/caches.h"
#include "service/jobs/job.h"
#include "service/jobs/key.h"
#include "service/jobs/toolbox.h"

namespace foldry::jobs {

// Thread-safe.
class Producer {
 public:
  Producer(const Keys& keys, Caches& caches, metrics::Metrics& metrics)
      : keys_(keys), caches_(caches), metrics_(metrics) {}

  // With `afresh`, no step is taken from a cache. The caller stores the answer under the job's key.
  Answer Produce(pool::Worker& worker, const Job& job, const JobTools& tools, bool afresh);

  // The only call that Produce makes for this job, if that is sure to be brief.
  static std::optional<pool::Request> BriefRequest(const Job& job);

 private:
  struct Context;

  Answer Compile(const Context& context);
  Answer Then(const Context& context, const cache::Value& folded);
  // Looks `key` up, or makes and stores it, while other jobs with that key wait.
  Answer Once(const Context& context, const Digest& key, absl::FunctionRef<Answer()> make);

  const Keys& keys_;
  Caches& caches_;
  metrics::Metrics& metrics_;

  std::mutex mutex_;
  std::condition_variable step_ended_;
  absl::flat_hash_set<Digest> steps_in_flight_;
};

}  // namespace foldry::jobs
