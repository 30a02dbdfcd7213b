// bare_server unary|stream RECORDING: the least that a gRPC server can do to return those bytes.
// It parses nothing and copies nothing: one thread sends the recorded replies, in their order.
// It prints its address on loopback, and serves until it is killed.
#include <grpcpp/grpcpp.h>

#include <memory>

#include "foldry/v1/service.grpc.pb.h"
#include "tests/bench/recording.h"

namespace foldry::test {
namespace {

using Rpc = v1::CompilerService;
using RawService = Rpc::WithRawMethod_Compile<
    Rpc::WithRawMethod_CompileBatch<Rpc::WithRawMethod_GetStats<Rpc::Service>>>;

// Each event's tag is a flag to set. Others may be set on the way.
void Await(grpc::CompletionQueue& queue, bool& flag) {
  void* tag = nullptr;
  for (bool ok = false; !flag && queue.Next(&tag, &ok);) *static_cast<bool*>(tag) = true;
  flag = false;
}

[[noreturn]] void ServeUnary(RawService& service, grpc::ServerCompletionQueue& queue,
                             const std::vector<Exchange>& exchanges) {
  struct Call {
    grpc::ServerContext context;
    grpc::ByteBuffer request;
    grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> writer{&context};
  };
  bool arrived = false, finished = false;
  const auto expect_call = [&] {
    auto call = std::make_unique<Call>();
    service.RequestCompile(&call->context, &call->request, &call->writer, &queue, &queue, &arrived);
    return call;
  };
  std::unique_ptr<Call> next = expect_call();
  for (size_t turn = 0;; ++turn) {
    Await(queue, arrived);
    const std::unique_ptr<Call> call = std::move(next);
    call->writer.Finish(exchanges[turn % exchanges.size()].replies[0], grpc::Status::OK, &finished);
    next = expect_call();
    Await(queue, finished);
  }
}

[[noreturn]] void ServeStreams(RawService& service, grpc::ServerCompletionQueue& queue,
                               const Exchange& exchange) {
  while (true) {
    grpc::ServerContext context;
    grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer> stream(&context);
    grpc::ByteBuffer request;
    bool done = false;
    service.RequestCompileBatch(&context, &stream, &queue, &queue, &done);
    Await(queue, done);
    stream.Read(&request, &done);
    Await(queue, done);
    for (const grpc::ByteBuffer& reply : exchange.replies) {
      stream.Write(reply, &done);
      Await(queue, done);
    }
    stream.Finish(grpc::Status::OK, &done);
    Await(queue, done);
  }
}

[[noreturn]] void ServeRecording(const std::string& mode, const char* path) {
  RawService service;
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
  builder.RegisterService(&service);
  const auto queue = builder.AddCompletionQueue();
  const auto server = builder.BuildAndStart();
  Require(server != nullptr, "cannot listen on loopback");
  const std::vector<Exchange> exchanges = ReadRecording(path);
  std::printf("127.0.0.1:%d\n", port);
  std::fflush(stdout);
  if (mode == "unary") ServeUnary(service, *queue, exchanges);
  ServeStreams(service, *queue, exchanges.at(0));
}

}  // namespace
}  // namespace foldry::test

int main(int argc, char** argv) {
  foldry::test::Require(argc == 3, "./dev bench runs this program");
  foldry::test::TuneAsFoldryDoes();
  foldry::test::ServeRecording(argv[1], argv[2]);
}
