// A worker that only waits, so that two cores can stand in for a server with many. Its artifact is
// as large as the source. FOLDRY_BENCH_WAIT gives the microseconds of each job.

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <string>

#include "absl/strings/numbers.h"
#include "foldry/v1/service.pb.h"
#include "service/base/wire.h"
#include "service/worker/pool_link.h"

int main() {
  using namespace foldry;  // NOLINT(google-build-using-namespace)
  const char* const given = std::getenv("FOLDRY_BENCH_WAIT");
  useconds_t microseconds = 0;
  if (given == nullptr || !absl::SimpleAtoi(given, &microseconds)) return 2;

  std::array<std::string, worker::kSlots> sources;
  std::string task;
  for (worker::PoolLink pool; pool.Next();) {
    const worker::RequestHeader& request = pool.header();
    std::string& source = sources.at(request.slot);
    if (!pool.Take(request.task_size + request.tools_size, task)) break;
    if (request.source_size > 0 && !pool.Take(request.source_size, source)) break;
    usleep(microseconds);
    std::string head;
    wire::AppendPrefix(head, v1::Result::kArtifactFieldNumber, source.size());
    if (!pool.Answer(absl::StatusCode::kOk, head, source)) break;
  }
  return 0;
}
