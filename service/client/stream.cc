#include "service/client/stream.h"

#include <utility>

#include "service/base/wire.h"
#include "service/rpc/received_fields.h"

namespace foldry::client {
namespace {

constexpr size_t kMissesOfAColdBatch = 32;
constexpr size_t kLargestUnaskedSource = size_t{256} << 10;

// Calls `visit` with the digest and the bytes of the job's source, and of each of its files.
template <typename Visit>
void ForEachUpload(const Item& item, Visit visit) {
  if (item.digest) visit(*item.digest, item.request.source);
  size_t index = 0;
  for (const v1::ToolFile& file : item.request.job->tool().files()) {
    visit(DigestFromBytes(file.digest()).value_or(Digest{}), item.request.files[index++]);
  }
}

}  // namespace

Stream::Stream(Replica& replica, grpc::CompletionQueue& queue, OnReply on_reply)
    : on_reply_(std::move(on_reply)),
      read_([this](bool ok) { Received(ok); }),
      written_([this](bool ok) {
        writing_ = false;
        connected_ |= ok;
        broken_ |= !ok;
      }),
      finish_([this](bool) { finished_ = true; }) {
  replica.Prepare(context_);
  // The headers leave with the first message, and starting the call is no event of its own.
  context_.set_initial_metadata_corked(true);
  call_ = grpc::GenericStub(replica.channel())
              .PrepareCall(&context_, "/foldry.v1.CompilerService/CompileBatch", &queue);
  call_->StartCall(nullptr);
}

bool Stream::PrefersSourceOf(const Item& item) const {
  return misses_in_a_row_ >= kMissesOfAColdBatch && item.variant == 0 && !item.digest &&
         !item.request.job->has_tool() && item.request.source->size() <= kLargestUnaskedSource;
}

void Stream::Add(Item item) {
  const std::shared_ptr<const std::string>& source = item.request.source;
  // Most batches have one set of options for all their jobs.
  if (std::exchange(last_job_, item.request.job) != item.request.job) {
    last_job_bytes_ = last_job_->SerializeAsString();
  }
  std::string job = last_job_bytes_;
  wire::AppendInteger(job, v1::Job::kIdFieldNumber, item.index);
  absl::string_view body;
  if (item.digest) {
    wire::AppendBytes(job, v1::Job::kSourceDigestFieldNumber, AsBytes(*item.digest));
    wire::AppendInteger(job, v1::Job::kSourceSizeFieldNumber, source->size());
  } else {
    body = *source;
    wire::AppendPrefix(job, v1::Job::kSourceFieldNumber, body.size());
    source_bytes_ += body.size();
  }
  std::string head;
  wire::AppendPrefix(head, v1::CompileBatchRequest::kJobsFieldNumber, job.size() + body.size());
  outbox_.Push(head + job, body, source);

  ForEachUpload(item, [&](const Digest& name, const std::shared_ptr<const std::string>& bytes) {
    Upload& upload = sources_[name];
    if (upload.jobs++ > 0) return;
    upload.source = bytes;
    source_bytes_ += bytes->size();
  });
  const uint64_t id = item.index;
  jobs_.emplace(id, Sent{std::move(item)});
}

void Stream::Flush() {
  if (writing_ || broken_ || outbox_.empty()) return;
  writing_ = true;
  call_->Write(outbox_.Take(), &written_);
  if (!std::exchange(started_, true)) call_->Read(&response_, &read_);
}

void Stream::Received(bool ok) {
  if (!ok) {
    broken_ = true;
    call_->Finish(&status_, &finish_);
    return;
  }
  connected_ = true;
  const auto message = std::make_shared<const rpc::ReceivedFields>(response_);
  garbled_ |= !message->is_well_formed();
  // Uploads first, since the server's workers may be waiting for them.
  for (const auto& [number, bytes] : message->fields()) {
    if (number == v1::CompileBatchResponse::kMissingSourcesFieldNumber) {
      garbled_ |= !SendSource(bytes);
    } else if (number == v1::CompileBatchResponse::kChunksFieldNumber) {
      garbled_ |= !TakeChunk(bytes);
    }
  }
  Flush();
  for (const auto& [number, bytes] : message->fields()) {
    if (number == v1::CompileBatchResponse::kResultsFieldNumber && !garbled_) {
      garbled_ = !TakeResult(bytes, message);
    }
  }
  if (garbled_) Cancel();
  call_->Read(&response_, &read_);
}

bool Stream::SendSource(absl::string_view digest) {
  const auto found = sources_.find(DigestFromBytes(digest).value_or(Digest{}));
  if (found == sources_.end()) return false;
  const std::shared_ptr<const std::string>& source = found->second.source;
  std::string head;
  wire::AppendPrefix(head, v1::CompileBatchRequest::kSourcesFieldNumber, source->size());
  outbox_.Push(std::move(head), *source, source);
  ++misses_in_a_row_;
  return true;
}

bool Stream::TakeChunk(absl::string_view chunk) {
  v1::Chunk parsed;
  if (!parsed.ParseFromArray(chunk.data(), static_cast<int>(chunk.size()))) return false;
  const auto found = jobs_.find(parsed.id());
  if (found == jobs_.end()) return false;
  found->second.artifact += parsed.artifact();
  found->second.signature += parsed.signature();
  return true;
}

bool Stream::TakeResult(absl::string_view result, std::shared_ptr<const void> message) {
  Reply reply = ReplyOf(result, v1::TIER_UNSPECIFIED);
  uint64_t id = 0;
  const bool well_formed = wire::ForEachField(result, [&](const wire::Field& field) {
    if (field.number == v1::Result::kIdFieldNumber) id = field.integer;
    if (field.number == v1::Result::kTierFieldNumber && field.integer < v1::Tier_ARRAYSIZE) {
      reply.tier = static_cast<v1::Tier>(field.integer);
    }
    if (field.number == v1::Result::kErrorFieldNumber) {
      const v1::Error error = reply.Details().error();
      reply.status = {static_cast<absl::StatusCode>(std::max(error.code(), 2)), error.message()};
    }
  });
  if (!well_formed || !jobs_.contains(id)) return false;
  Sent sent = std::move(jobs_.extract(id).mapped());

  ForEachUpload(sent.item, [&](const Digest& name, const auto&) {
    const auto upload = sources_.find(name);
    if (--upload->second.jobs > 0) return;
    source_bytes_ -= upload->second.source->size();
    sources_.erase(upload);
  });
  if (!sent.item.digest) source_bytes_ -= sent.item.request.source->size();
  if (reply.tier != v1::TIER_COMPILED) misses_in_a_row_ = 0;
  if (!sent.artifact.empty() || !sent.signature.empty()) {
    sent.artifact.append(reply.artifact.data(), reply.artifact.size());
    if (sent.signature.empty()) sent.signature = std::string(reply.signature);
    const auto whole = std::make_shared<const std::pair<std::string, std::string>>(
        std::move(sent.artifact), std::move(sent.signature));
    reply.artifact = whole->first;
    reply.signature = whole->second;
    message = whole;
  }
  had_results_ = true;
  on_reply_(std::move(sent.item), std::move(reply), std::move(message));
  return true;
}

absl::Status Stream::status() const {
  if (garbled_) return absl::UnavailableError("the server sent a message that makes no sense");
  return status_.ok() ? absl::UnavailableError("the server ended the call") : FromGrpc(status_);
}

std::vector<Item> Stream::TakeUnfinished() {
  std::vector<Item> items;
  for (auto& job : std::exchange(jobs_, {})) items.push_back(std::move(job.second.item));
  return items;
}

}  // namespace foldry::client
