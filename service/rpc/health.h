// The standard grpc.health.v1.Health service.
#pragma once

#include <google/protobuf/wrappers.pb.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/sync_stream.h>

#include <condition_variable>
#include <mutex>

namespace foldry::rpc {

// gRPC has one, but on the callback API. Its threads then poll every connection, and hand each of
// our calls to us through a context switch. Thread-safe.
class Health final : public grpc::Service {
 public:
  Health();

  // From now on the answer is NOT_SERVING.
  void StopServing();

 private:
  // Each has one field, and on the wire they are HealthCheckRequest and HealthCheckResponse.
  using Request = google::protobuf::StringValue;
  using Response = google::protobuf::Int32Value;

  grpc::Status Check(grpc::ServerContext* context, const Request* request, Response* response);
  grpc::Status Watch(grpc::ServerContext* context, const Request* request,
                     grpc::ServerWriter<Response>* writer);

  std::mutex mutex_;
  std::condition_variable stopped_;
  bool is_serving_ = true;
};

}  // namespace foldry::rpc
