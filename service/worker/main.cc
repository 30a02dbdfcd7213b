// foldry-worker MEMORY_BYTES: answers the pool's requests, one at a time, until the socket closes.

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <new>
#include <string>

#include "absl/base/config.h"
#include "absl/strings/numbers.h"
#include "service/base/wire.h"
#include "service/worker/heap.h"
#include "service/worker/pool_link.h"
#include "service/worker/resident.h"
#include "service/worker/steps.h"

namespace foldry::worker {
namespace {

constexpr size_t kMaxErrorBytes = size_t{16} << 10;

void Confine([[maybe_unused]] uint64_t memory_bytes) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // The pool starts us through a descriptor, whose number would be our name in `ps`.
  prctl(PR_SET_NAME, "foldry-worker");
#if !defined(ABSL_HAVE_THREAD_SANITIZER) && !defined(ABSL_HAVE_ADDRESS_SANITIZER)
  const rlimit limit{memory_bytes, memory_bytes};
  setrlimit(RLIMIT_DATA, &limit);
#endif
  std::set_new_handler([] { _exit(kOutOfMemoryStatus); });
}

bool Answer(PoolLink& pool, const absl::StatusOr<Reply>& reply) {
  return reply.ok() ? pool.Answer(absl::StatusCode::kOk, reply->head, reply->artifact, reply->tail)
                    : pool.Answer(reply.status().code(),
                                  wire::ValidText(reply.status().message(), kMaxErrorBytes));
}

int Serve() {
  PoolLink pool;
  std::array<HeldSource, kSlots> slots;
  Compilers compilers;
  Request request;
  std::string task;
  while (pool.Next()) {
    const RequestHeader& header = pool.header();
    for (size_t slot = 0; slot < kSlots; ++slot) {
      if ((header.kept_slots >> slot & 1) != 0) continue;
      // Assigning an empty string would keep the old one's memory.
      const HeldSource dropped = std::exchange(slots[slot], {});
    }
    HeldSource& source = slots[header.slot];
    const bool is_held = (header.kept_slots >> header.slot & 1) != 0;
    request.step = header.step;
    if (!pool.Take(header.task_size, task) || !pool.Take(header.tools_size, request.tools) ||
        (!is_held && !pool.Take(header.source_size, source.bytes)) ||
        !request.task.ParseFromString(task) || !Answer(pool, RunStep(request, source, compilers))) {
      return 1;
    }
  }
  return 0;
}

}  // namespace
}  // namespace foldry::worker

int main(int argc, char** argv) {
  if (argc == 2 && absl::string_view(argv[1]) == foldry::worker::kResidentArgument) {
    return foldry::worker::ServeAsResident();
  }
  uint64_t memory_bytes = 0;
  if (argc != 2 || !absl::SimpleAtoi(argv[1], &memory_bytes)) {
    std::fputs("foldry-worker is started by foldry; see foldry --help\n", stderr);
    return 2;
  }
  foldry::worker::Confine(memory_bytes);
  foldry::worker::KeepHeapForReuse();
  return foldry::worker::Serve();
}
