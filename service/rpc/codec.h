// Between the protocol's messages and the scheduler's jobs and answers.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "service/jobs/job.h"
#include "service/rpc/outbox.h"
#include "service/rpc/request.h"

namespace foldry::rpc {

struct DecodedJob {
  uint64_t id = 0;
  // If it is not OK, this is the job's failure and `job` is not set.
  absl::Status status;
  jobs::Job job;
  // Of a source that was sent as its digest, if the client told it.
  uint64_t announced_size = 0;
};

absl::Status CheckSourceSize(uint64_t size, uint64_t max_source_bytes);

// Decodes the jobs of one call. Neighbours with the same options share one Task.
class JobDecoder {
 public:
  // Unless `token_namespace` is empty, jobs get it and may name no other. It must outlive this.
  JobDecoder(uint64_t max_source_bytes, const std::string& token_namespace)
      : max_source_bytes_(max_source_bytes), token_namespace_(token_namespace) {}

  DecodedJob Decode(ReceivedJob received);

 private:
  absl::Status SetTask(std::string fields);

  uint64_t max_source_bytes_;
  const std::string& token_namespace_;
  std::string last_fields_;
  std::shared_ptr<const jobs::Task> last_task_;
};

// Adds the answer as the Result in field `number` of a message, whatever its size.
void PushResult(Outbox& outbox, int number, uint64_t id, const jobs::Answer& answer);

// Adds the answer as fields of CompileBatchResponse: its chunks, if it needs any, and its Result.
void PushBatchResult(Outbox& outbox, uint64_t id, const jobs::Answer& answer);

}  // namespace foldry::rpc
