// Health checks and reflection, and the refusal of every method that we do not have.
//
// gRPC's own services would take a thread for each open call, or run on its callback API, whose
// threads then poll every connection and hand each of our calls over through a context switch.

#include <optional>
#include <string>
#include <utility>

#include "grpc/health/v1/health.pb.h"
#include "service/rpc/call.h"
#include "service/rpc/outbox.h"
#include "service/rpc/reflection.h"

namespace foldry::rpc {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

// These calls need no token, and their requests are only names.
constexpr size_t kMaxStandardRequestBytes = 4096;

class StandardCall final : public Call {
 public:
  using Call::Call;

 private:
  enum class Method : uint8_t { kCheck, kWatch, kReflect };

  void Request(void* tag) override {
    host_.other_methods.RequestCall(&context_, &stream_, host_.queue.get(), host_.queue.get(), tag);
  }

  std::unique_ptr<Call> Successor() const override { return NewStandardCall(host_); }
  bool IsPublic() const override { return true; }

  void Start(const grpc::Status& admitted) override {
    const std::string& name = context_.method();
    if (name == "/grpc.health.v1.Health/Check") {
      method_ = Method::kCheck;
    } else if (name == "/grpc.health.v1.Health/Watch") {
      method_ = Method::kWatch;
    } else if (name != "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo" &&
               name != "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo") {
      Finish({grpc::StatusCode::UNIMPLEMENTED, "this server has no such method"});
      return;
    }
    // However many others watch, a probe must get its answer.
    admitted.ok() || method_ == Method::kCheck ? Read() : Finish(admitted);
  }

  void Cancelled() override { Finish(grpc::Status::CANCELLED); }

  void Swept() override {
    if (watched_ == HealthCheckResponse::UNKNOWN || !host_.draining || writing_since_ || ending_) {
      return;
    }
    if (watched_ == HealthCheckResponse::SERVING) Tell(HealthCheckResponse::NOT_SERVING);
    Finish({grpc::StatusCode::UNAVAILABLE, "the server is stopping"});
  }

  void Read() { stream_.Read(&request_, read_.Arm(shared_from_this())); }

  void Received(bool ok) {
    if (ending_) return;
    const grpc::Status malformed(grpc::StatusCode::INVALID_ARGUMENT, "the request is not valid");
    if (!ok || request_.Length() > kMaxStandardRequestBytes) {
      Finish(!ok && method_ == Method::kReflect ? grpc::Status::OK : malformed);
      return;
    }
    const std::string request(BytesOf(Flatten(request_)));
    if (method_ == Method::kReflect) {
      const std::optional<std::string> response = Reflect(request);
      response ? Write(*response) : Finish(malformed);
      return;
    }
    HealthCheckRequest check;
    check.ParseFromString(request) ? AnswerHealth(check.service()) : Finish(malformed);
  }

  void AnswerHealth(const std::string& service) {
    // The empty name stands for the whole server.
    const bool is_ours = service.empty() || service == v1::CompilerService::service_full_name();
    const auto status =
        host_.draining ? HealthCheckResponse::NOT_SERVING : HealthCheckResponse::SERVING;
    if (method_ == Method::kWatch) {
      watched_ = is_ours ? status : HealthCheckResponse::SERVICE_UNKNOWN;
      Tell(watched_);
    } else if (is_ours) {
      Tell(status);
      Finish(grpc::Status::OK);
    } else {
      Finish({grpc::StatusCode::NOT_FOUND, "no such service"});
    }
  }

  void Tell(HealthCheckResponse::ServingStatus status) {
    HealthCheckResponse response;
    response.set_status(status);
    Write(response.SerializeAsString());
  }

  void Write(const std::string& message) {
    writing_since_ = Clock::now();
    is_writing_ = true;
    const grpc::Slice slice(message);
    stream_.Write(grpc::ByteBuffer(&slice, 1), written_.Arm(shared_from_this()));
  }

  void Written(bool ok) {
    writing_since_.reset();
    is_writing_ = false;
    if (ending_) {
      stream_.Finish(*ending_, finished_.Arm(shared_from_this()));
    } else if (!ok) {
      Cancelled();
    } else if (method_ == Method::kReflect) {
      Read();
    } else {
      // The server may have begun to stop during the write.
      Swept();
    }
  }

  // It takes effect once the write that is under way has ended.
  void Finish(const grpc::Status& status) {
    if (ending_) return;
    ending_ = status;
    if (!is_writing_) stream_.Finish(status, finished_.Arm(shared_from_this()));
  }

  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  grpc::ByteBuffer request_;
  Event read_ = LockedEvent([this](bool ok) { Received(ok); });
  Event written_ = LockedEvent([this](bool ok) { Written(ok); });
  Event finished_{[](bool) {}};
  Method method_ = Method::kReflect;
  // What a Watch was first told.
  HealthCheckResponse::ServingStatus watched_ = HealthCheckResponse::UNKNOWN;
  bool is_writing_ = false;
  std::optional<grpc::Status> ending_;
};

}  // namespace

std::unique_ptr<Call> NewStandardCall(Host& host) { return std::make_unique<StandardCall>(host); }

}  // namespace foldry::rpc
