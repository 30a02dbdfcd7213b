#include "service/rpc/codec.h"

#include <optional>
#include <utility>

#include "core/base/status.h"
#include "service/base/result.h"
#include "service/base/wire.h"

namespace foldry::rpc {
namespace {

// Parsed options take many times their serialized size.
constexpr size_t kMaxOptionBytes = size_t{1} << 20;
constexpr size_t kMaxMessageText = size_t{32} << 10;

absl::Status MalformedJob() { return Invalid("the job is not a valid foldry.v1.Job"); }

// Field `number` of the outer message: `fields`, then `body`, which is the rest of its content.
void PushField(Outbox& outbox, int number, absl::string_view fields, absl::string_view body,
               const cache::Value& owner) {
  std::string head;
  wire::AppendPrefix(head, number, fields.size() + body.size());
  absl::StrAppend(&head, fields);
  outbox.Push(std::move(head), body, owner);
}

void PushChunks(Outbox& outbox, uint64_t id, int number, absl::string_view bytes,
                const cache::Value& owner) {
  for (size_t at = 0; at < bytes.size(); at += kMessageBytes) {
    const absl::string_view part = bytes.substr(at, kMessageBytes);
    std::string fields;
    wire::AppendInteger(fields, v1::Chunk::kIdFieldNumber, id);
    wire::AppendPrefix(fields, number, part.size());
    PushField(outbox, v1::CompileBatchResponse::kChunksFieldNumber, fields, part, owner);
  }
}

}  // namespace

absl::Status CheckSourceSize(uint64_t size, uint64_t max_source_bytes) {
  if (size <= max_source_bytes) return absl::OkStatus();
  return absl::OutOfRangeError(absl::StrCat("the source has ", size,
                                            " bytes, past the server's limit of ", max_source_bytes,
                                            "; see its --max-source-size and --memory"));
}

absl::Status JobDecoder::SetTask(std::string fields) {
  if (last_task_ != nullptr && fields == last_fields_) return absl::OkStatus();
  if (fields.size() > kMaxOptionBytes) {
    return absl::OutOfRangeError("the job's options are larger than the limit of 1 MiB");
  }
  v1::Job job;
  if (!job.ParseFromString(fields)) return MalformedJob();
  if (!token_namespace_.empty()) {
    if (!job.cache_namespace().empty() && job.cache_namespace() != token_namespace_) {
      return absl::PermissionDeniedError(absl::StrCat("the token is only for the namespace \"",
                                                      token_namespace_, "\"; name that or none"));
    }
    job.set_cache_namespace(token_namespace_);
  }
  FOLDRY_ASSIGN_OR_RETURN(last_task_, jobs::Task::From(std::move(job)));
  last_fields_ = std::move(fields);
  return absl::OkStatus();
}

DecodedJob JobDecoder::Decode(ReceivedJob received) {
  DecodedJob decoded{.id = received.id, .announced_size = received.source_size};
  jobs::Job& job = decoded.job;
  decoded.status = [&]() -> absl::Status {
    if (!received.is_well_formed) return MalformedJob();
    FOLDRY_RETURN_IF_ERROR(SetTask(std::move(received.task)));
    job.task = last_task_;
    if (received.source_digest) {
      const std::optional<Digest> digest = DigestFromBytes(*received.source_digest);
      if (!digest) return Invalid("source_digest must be the 32 bytes of a SHA-256, not its text");
      job.digest = *digest;
      return CheckSourceSize(received.source_size, max_source_bytes_);
    }
    if (received.source.bytes == nullptr) {
      if (!job.task->is_tool_run) {
        return Invalid("the job has no source; set source or source_digest");
      }
      received.source = {std::make_shared<const std::string>(), Sha256("")};
    }
    job.digest = received.source.digest;
    job.source = std::move(received.source.bytes);
    return CheckSourceSize(job.source->size(), max_source_bytes_);
  }();
  return decoded;
}

void PushResult(Outbox& outbox, int number, uint64_t id, const jobs::Answer& answer) {
  std::string fields;
  wire::AppendInteger(fields, v1::Result::kIdFieldNumber, id);
  if (answer.status.ok()) {
    wire::AppendInteger(fields, v1::Result::kTierFieldNumber, answer.tier);
    PushField(outbox, number, fields, *answer.result, answer.result);
    return;
  }
  v1::Error error;
  error.set_code(answer.status.raw_code());
  error.set_message(wire::ValidText(answer.status.message(), kMaxMessageText));
  wire::AppendBytes(fields, v1::Result::kErrorFieldNumber, error.SerializeAsString());
  PushField(outbox, number, fields, {}, nullptr);
}

void PushBatchResult(Outbox& outbox, uint64_t id, const jobs::Answer& answer) {
  constexpr int kResults = v1::CompileBatchResponse::kResultsFieldNumber;
  if (!answer.status.ok() || answer.result->size() <= kMessageBytes) {
    PushResult(outbox, kResults, id, answer);
    return;
  }
  ResultParts parts = SplitResult(*answer.result);
  PushChunks(outbox, id, v1::Chunk::kArtifactFieldNumber, parts.artifact, answer.result);
  if (parts.signature.size() > kMessageBytes) {
    PushChunks(outbox, id, v1::Chunk::kSignatureFieldNumber, parts.signature, answer.result);
  } else if (!parts.signature.empty()) {
    wire::AppendBytes(parts.details, v1::Result::kSignatureFieldNumber, parts.signature);
  }
  PushResult(outbox, kResults, id,
             {.result = std::make_shared<const std::string>(std::move(parts.details)),
              .tier = answer.tier});
}

}  // namespace foldry::rpc
