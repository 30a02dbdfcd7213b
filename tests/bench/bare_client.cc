// bare_client unary|stream RECORDING ROUNDS ADDRESS...: replays the recorded calls, and prints a
// JSON list of the median seconds of a call to each address. The addresses take turns by rounds.
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <chrono>

#include "tests/bench/recording.h"

namespace foldry::test {
namespace {

// There is one operation in flight at a time, so its tag says nothing.
bool Succeeds(grpc::CompletionQueue& queue) {
  void* tag = nullptr;
  bool ok = false;
  return queue.Next(&tag, &ok) && ok;
}

// These return the number of bytes that came back.
size_t CallUnary(grpc::GenericStub& stub, grpc::CompletionQueue& queue, const Exchange& exchange) {
  grpc::ClientContext context;
  grpc::ByteBuffer reply;
  grpc::Status status;
  const auto call = stub.PrepareUnaryCall(&context, "/foldry.v1.CompilerService/Compile",
                                          exchange.request, &queue);
  call->StartCall();
  call->Finish(&reply, &status, &queue);
  Succeeds(queue);
  Require(status.ok(), status.error_message().c_str());
  return reply.Length();
}

size_t CallStream(grpc::GenericStub& stub, grpc::CompletionQueue& queue, const Exchange& exchange) {
  grpc::ClientContext context;
  const auto call = stub.PrepareCall(&context, "/foldry.v1.CompilerService/CompileBatch", &queue);
  call->StartCall(&queue);
  Succeeds(queue);
  call->WriteLast(exchange.request, {}, &queue);
  Succeeds(queue);
  size_t bytes = 0;
  grpc::ByteBuffer reply;
  for (call->Read(&reply, &queue); Succeeds(queue); call->Read(&reply, &queue)) {
    bytes += reply.Length();
  }
  grpc::Status status;
  call->Finish(&status, &queue);
  Succeeds(queue);
  Require(status.ok(), status.error_message().c_str());
  return bytes;
}

[[noreturn]] void Replay(const std::vector<std::string>& arguments) {
  grpc::CompletionQueue queue;
  grpc::ChannelArguments direct;
  direct.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  std::vector<grpc::GenericStub> stubs;
  for (size_t i = 3; i < arguments.size(); ++i) {
    stubs.emplace_back(grpc::CreateCustomChannel("ipv4:" + arguments[i],
                                                 grpc::InsecureChannelCredentials(), direct));
  }
  const auto call = arguments[0] == "unary" ? CallUnary : CallStream;
  const std::vector<Exchange> exchanges = ReadRecording(arguments[1].c_str());
  std::vector<std::vector<double>> seconds(stubs.size());
  for (size_t turn = 0; turn < std::stoul(arguments[2]) * stubs.size(); ++turn) {
    const size_t side = turn % stubs.size();
    for (const Exchange& exchange : exchanges) {
      const auto start = std::chrono::steady_clock::now();
      const size_t bytes = call(stubs[side], queue, exchange);
      const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
      seconds[side].push_back(time.count());
      Require(bytes == exchange.reply_bytes, "the reply is not the recorded one");
    }
  }
  for (std::vector<double>& times : seconds) {
    std::sort(times.begin(), times.end());
    std::printf("%c%g", &times == seconds.data() ? '[' : ',', times[times.size() / 2]);
  }
  std::puts("]");
  std::fflush(stdout);
  std::_Exit(0);  // As foldry does: shutting gRPC down would only add time.
}

}  // namespace
}  // namespace foldry::test

int main(int argc, char** argv) {
  foldry::test::Require(argc >= 5, "./dev bench runs this program");
  foldry::test::TuneAsFoldryDoes();
  foldry::test::Replay({argv + 1, argv + argc});
}
