// A job and its answer, as the scheduler sees them.
#pragma once

#include <memory>

#include "absl/status/status.h"
#include "foldry/v1/service.pb.h"
#include "service/cache/digest.h"
#include "service/cache/store.h"
#include "service/jobs/task.h"
#include "service/pool/pool.h"

namespace foldry::jobs {

using pool::SourcePtr;

struct Job {
  std::shared_ptr<const Task> task;
  // The source's SHA-256, as computed on this side if `source` is set. A no_cache job with its
  // source needs none.
  Digest digest{};
  // Null if the client sent only the digest.
  SourcePtr source;
  pool::ClientId client = 0;
  // The job was answered NOT_FOUND a moment ago, so the slow tiers need not be asked again.
  bool has_missed = false;
};

struct Answer {
  // NOT_FOUND asks for the job again, with its source.
  absl::Status status;
  // A serialized v1::Result without id and tier, if the status is OK.
  cache::Value result;
  v1::Tier tier = v1::TIER_UNSPECIFIED;
  // Of a hit: the time that its compile took.
  double saved_seconds = 0;
};

}  // namespace foldry::jobs
