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
#include "service/base/socket.h"
#include "service/base/wire.h"
#include "service/worker/heap.h"
#include "service/worker/protocol.h"
#include "service/worker/resident.h"
#include "service/worker/steps.h"

namespace foldry::worker {
namespace {

constexpr int kSocket = STDIN_FILENO;
constexpr size_t kMaxErrorBytes = size_t{16} << 10;

bool AwaitPool(short events) { return AwaitSocket(kSocket, events); }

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

bool Answer(uint64_t id, const absl::StatusOr<Reply>& reply) {
  if (reply.ok()) {
    const ReplyHeader header{
        .id = id, .size = reply->head.size() + reply->artifact.size() + reply->tail.size()};
    return SendAll(kSocket, {BytesOf(header), reply->head, reply->artifact, reply->tail},
                   AwaitPool);
  }
  const std::string message = wire::ValidText(reply.status().message(), kMaxErrorBytes);
  const ReplyHeader header{.code = reply.status().raw_code(), .id = id, .size = message.size()};
  return SendAll(kSocket, {BytesOf(header), message}, AwaitPool);
}

int Serve() {
  std::array<HeldSource, kSlots> slots;
  Compilers compilers;
  RequestHeader header;
  Request request;
  std::string task;
  while (ReceiveAll(kSocket, {SpanOf(header)}, AwaitPool)) {
    if (header.magic != kMagic || header.slot >= kSlots) {
      std::fputs("foldry-worker: it is not of the same release as foldry; reinstall\n", stderr);
      return 1;
    }
    for (size_t slot = 0; slot < kSlots; ++slot) {
      if ((header.kept_slots >> slot & 1) != 0) continue;
      // Assigning an empty string would keep the old one's memory.
      const HeldSource dropped = std::exchange(slots[slot], {});
    }
    HeldSource& source = slots[header.slot];
    std::span<char> source_bytes;
    if ((header.kept_slots >> header.slot & 1) == 0) {
      source.bytes.resize(header.source_size);
      source_bytes = source.bytes;
    }
    request.step = header.step;
    task.resize(header.task_size);
    request.tools.resize(header.tools_size);
    if (!ReceiveAll(kSocket, {task, request.tools, source_bytes}, AwaitPool) ||
        !request.task.ParseFromString(task) ||
        !Answer(header.id, RunStep(request, source, compilers))) {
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
