// A worker that only waits, so that two cores can stand in for a server with many. Its artifact is
// as large as the source. FOLDRY_BENCH_WAIT gives the microseconds of each job.

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <string>

#include "absl/strings/numbers.h"
#include "foldry/v1/service.pb.h"
#include "service/base/socket.h"
#include "service/base/wire.h"
#include "service/worker/protocol.h"

int main() {
  using namespace foldry;  // NOLINT(google-build-using-namespace)
  const char* const given = std::getenv("FOLDRY_BENCH_WAIT");
  useconds_t microseconds = 0;
  if (given == nullptr || !absl::SimpleAtoi(given, &microseconds)) return 2;

  const auto wait = [](short events) { return AwaitSocket(STDIN_FILENO, events); };
  std::array<std::string, worker::kSlots> sources;
  std::string task;
  for (worker::RequestHeader request; ReceiveAll(STDIN_FILENO, {SpanOf(request)}, wait);) {
    std::string& source = sources.at(request.slot);
    task.resize(request.task_size + request.tools_size);
    if (request.source_size > 0) source.resize(request.source_size);
    if (!ReceiveAll(STDIN_FILENO, {task, {source.data(), request.source_size}}, wait)) break;
    usleep(microseconds);
    std::string head;
    wire::AppendPrefix(head, v1::Result::kArtifactFieldNumber, source.size());
    const worker::ReplyHeader reply{.id = request.id, .size = head.size() + source.size()};
    if (!SendAll(STDIN_FILENO, {worker::BytesOf(reply), head, source}, wait)) break;
  }
  return 0;
}
