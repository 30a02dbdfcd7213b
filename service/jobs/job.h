// A job and its answer, as the scheduler sees them.
#pragma once

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "foldry/v1/service.pb.h"
#include "service/cache/digest.h"
#include "service/cache/store.h"
#include "service/jobs/task.h"
#include "service/pool/pool.h"

namespace foldry::jobs {

using pool::SourcePtr;

class Toolbox;

struct Job {
  // The digests of the source and the files whose bytes are not here.
  std::vector<Digest> Lacking() const;
  // Sets each of those for which `find` has bytes, and returns whether that was all of them.
  bool Fill(absl::FunctionRef<SourcePtr(const Digest&)> find);

  std::shared_ptr<const Task> task;
  // The source's SHA-256, as computed on this side if `source` is set. A no_cache job with its
  // source needs none.
  Digest digest{};
  // Null if the client sent only the digest.
  SourcePtr source;
  pool::ClientId client = 0;
  // The job was answered NOT_FOUND a moment ago, so the slow tiers need not be asked again.
  bool has_missed = false;
  // The bytes of the task's files. It may be empty, and any of them may be null.
  std::vector<SourcePtr> files;
  // Null for the scheduler's own. A daemon's commands each name their tools.
  std::shared_ptr<Toolbox> toolbox;
  // They account for the sources that came from the SourceCache.
  std::vector<std::shared_ptr<const void>> loans;
};

struct Answer {
  // NOT_FOUND asks for the job again, with what it lacks.
  absl::Status status;
  // A serialized v1::Result without id and tier, if the status is OK.
  cache::Value result;
  v1::Tier tier = v1::TIER_UNSPECIFIED;
  // Of a hit: the time that its compile took.
  double saved_seconds = 0;
};

}  // namespace foldry::jobs
