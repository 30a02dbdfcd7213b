// Compile and GetStats.

#include <string>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "service/rpc/call.h"
#include "service/rpc/codec.h"

namespace foldry::rpc {
namespace {

constexpr uint64_t kDefaultResponseBytes = uint64_t{4} << 20;

class UnaryCall : public Call {
 public:
  using Call::Call;

 protected:
  void Respond(Outbox& response) {
    writing_since_ = Clock::now();
    responder_.Finish(response.Take(), grpc::Status::OK, Finishing());
  }

  void Fail(const grpc::Status& status) { responder_.FinishWithError(status, Finishing()); }

  grpc::ByteBuffer request_;
  grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> responder_{&context_};
  bool finished_ = false;

 private:
  void* Finishing() {
    finished_ = true;
    request_.Clear();
    return finish_.Arm(shared_from_this());
  }

  Event finish_ = LockedEvent([this](bool) { writing_since_.reset(); });
};

class CompileCall final : public UnaryCall {
 public:
  using UnaryCall::UnaryCall;

 private:
  void Request(void* tag) override {
    host_.service.RequestCompile(&context_, &request_, &responder_, host_.queue.get(),
                                 host_.queue.get(), tag);
  }

  std::unique_ptr<Call> Successor() const override { return NewCompileCall(host_); }

  void Start(const grpc::Status& admitted) override {
    if (!admitted.ok()) {
      Fail(admitted);
    } else if (const absl::Status status = Submit(); !status.ok()) {
      host_.scheduler.CountFailure(status.code());
      Fail(ToGrpc(status));
    }
  }

  absl::Status Submit() {
    grant_ = host_.admission.Admit(request_.Length() + kBytesPerJob, 0, false);
    if (!grant_) return QueueIsFull(host_);
    std::optional<ReceivedRequest> request = ReadCompileRequest(request_, jobs::kMaxToolFiles);
    if (!request) return Invalid("the request is not a valid foldry.v1.CompileRequest");
    if (request->has_too_many) return Invalid("the request has more files than a job may");
    if (request->max_response_bytes > 0) max_response_bytes_ = request->max_response_bytes;
    if (request->jobs.empty()) request->jobs.push_back({.is_well_formed = true});

    const uint64_t max_source_bytes = host_.options.memory.sizes.max_source;
    DecodedJob decoded =
        JobDecoder(max_source_bytes, token_namespace_).Decode(std::move(request->jobs.back()));
    FOLDRY_RETURN_IF_ERROR(decoded.status);
    id_ = decoded.id;
    if (const jobs::SourcePtr& source = decoded.job.source) {
      host_.metrics.Add(metrics::Counter::kSourceBytes, static_cast<double>(source->size()));
    }
    FOLDRY_RETURN_IF_ERROR(TakeFiles(request->uploads, decoded.job));
    // All the unary calls of one connection take their turns as one client.
    decoded.job.client = std::hash<std::string>()(context_.peer());
    const auto done = [this, self = shared_from_this()](const jobs::Answer& answer) {
      const std::lock_guard lock(mutex_);
      if (!finished_) Answer(answer);
    };
    if (auto answer = host_.scheduler.Submit(decoded.job, ticket_, done)) Answer(*answer);
    return absl::OkStatus();
  }

  absl::Status TakeFiles(const std::vector<Upload>& files, jobs::Job& job) {
    if (files.empty()) return absl::OkStatus();
    absl::flat_hash_map<Digest, jobs::SourcePtr> sent;
    for (const Upload& file : files) {
      const size_t size = file.bytes->size();
      FOLDRY_RETURN_IF_ERROR(CheckSourceSize(size, host_.options.memory.sizes.max_source));
      host_.metrics.Add(metrics::Counter::kSourceBytes, static_cast<double>(size));
      sent[file.digest] = file.bytes;
    }
    job.Fill([&](const Digest& digest) { return sent[digest]; });
    return absl::OkStatus();
  }

  void Answer(jobs::Answer answer) {
    grant_ = {};
    if (!host_.Charge(answer, /*has_other_results=*/false)) answer = {TooMuchIsUnsent(host_)};
    if (!answer.status.ok()) {
      Fail(ToGrpc(answer.status));
      return;
    }
    Outbox response;
    PushResult(response, v1::CompileResponse::kResultFieldNumber, id_, answer);
    if (response.bytes() <= max_response_bytes_) {
      Respond(response);
      return;
    }
    Fail({grpc::StatusCode::OUT_OF_RANGE,
          absl::StrCat("the response has ", response.bytes(), " bytes; raise max_response_bytes ",
                       "and the channel's limit, or call CompileBatch, which sends chunks")});
  }

  void Cancelled() override {
    if (finished_) return;
    host_.scheduler.Cancel(ticket_);
    Fail(grpc::Status::CANCELLED);
  }

  uint64_t id_ = 0;
  uint64_t max_response_bytes_ = kDefaultResponseBytes;
  jobs::Admission::Grant grant_;
  jobs::Scheduler::Ticket ticket_;
};

class StatsCall final : public UnaryCall {
 public:
  using UnaryCall::UnaryCall;

 private:
  void Request(void* tag) override {
    host_.service.RequestGetStats(&context_, &request_, &responder_, host_.queue.get(),
                                  host_.queue.get(), tag);
  }

  std::unique_ptr<Call> Successor() const override { return NewStatsCall(host_); }

  void Start(const grpc::Status& admitted) override {
    if (!admitted.ok()) {
      Fail(admitted);
      return;
    }
    Outbox response;
    response.Push(host_.scheduler.Stats().SerializeAsString());
    Respond(response);
  }

  void Cancelled() override {}
};

}  // namespace

std::unique_ptr<Call> NewCompileCall(Host& host) { return std::make_unique<CompileCall>(host); }
std::unique_ptr<Call> NewStatsCall(Host& host) { return std::make_unique<StatsCall>(host); }

}  // namespace foldry::rpc
