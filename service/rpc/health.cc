#include "service/rpc/health.h"

#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/method_handler.h>

#include <functional>
#include <string>

#include "foldry/v1/service.grpc.pb.h"

namespace foldry::rpc {
namespace {

enum ServingStatus : uint8_t { kServing = 1, kNotServing = 2, kServiceUnknown = 3 };

// The empty name stands for the whole server.
bool IsOurService(const std::string& name) {
  return name.empty() || name == v1::CompilerService::service_full_name();
}

}  // namespace

// As generated code does it. The service owns its methods.
Health::Health() {
  namespace internal = grpc::internal;
  AddMethod(new internal::RpcServiceMethod(
      "/grpc.health.v1.Health/Check", internal::RpcMethod::NORMAL_RPC,
      new internal::RpcMethodHandler<Health, Request, Response>(&Health::Check, this)));
  AddMethod(new internal::RpcServiceMethod(
      "/grpc.health.v1.Health/Watch", internal::RpcMethod::SERVER_STREAMING,
      new internal::ServerStreamingHandler<Health, Request, Response>(&Health::Watch, this)));
}

void Health::StopServing() {
  const std::lock_guard lock(mutex_);
  is_serving_ = false;
  stopped_.notify_all();
}

grpc::Status Health::Check(grpc::ServerContext* /*context*/, const Request* request,
                           Response* response) {
  if (!IsOurService(request->value())) return {grpc::StatusCode::NOT_FOUND, "no such service"};
  const std::lock_guard lock(mutex_);
  response->set_value(is_serving_ ? kServing : kNotServing);
  return grpc::Status::OK;
}

grpc::Status Health::Watch(grpc::ServerContext* context, const Request* request,
                           grpc::ServerWriter<Response>* writer) {
  const bool is_ours = IsOurService(request->value());
  const auto send = [&](ServingStatus status) {
    Response response;
    response.set_value(is_ours ? status : kServiceUnknown);
    writer->Write(response);
  };
  const auto stops_within = [&](std::chrono::seconds time) {
    std::unique_lock lock(mutex_);
    return stopped_.wait_for(lock, time, [&] { return !is_serving_; });
  };
  if (!stops_within({})) send(kServing);
  while (!stops_within(std::chrono::seconds(1))) {
    if (context->IsCancelled()) return grpc::Status::CANCELLED;
  }
  send(kNotServing);
  return {grpc::StatusCode::UNAVAILABLE, "the server is stopping"};
}

}  // namespace foldry::rpc
