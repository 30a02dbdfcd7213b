// One worker process, as the pool's thread for it sees it.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "service/base/clock.h"
#include "service/base/files.h"
#include "service/metrics/metrics.h"
#include "service/pool/program.h"
#include "service/worker/protocol.h"

namespace foldry::pool {

// A source is known by its address: jobs that share the pointer share the worker's analysis.
using SourcePtr = std::shared_ptr<const std::string>;

struct Limits {
  double job_seconds = 60;
  uint64_t job_memory_bytes = uint64_t{2} << 30;
};

struct Request {
  worker::Step step = worker::Step::kRun;
  absl::string_view task;
  absl::string_view tools;
  SourcePtr source;
};

// Not thread-safe, and the process dies with the thread that started it.
class Worker {
 public:
  Worker(const Program& program, Limits limits, metrics::Metrics& metrics)
      : program_(program), limits_(limits), metrics_(metrics) {}
  ~Worker() { Stop(); }

  // Starts the process if there is none, or if it has died.
  absl::Status EnsureRunning();

  // Starts the clock for the calls of one job. `cancelled` must outlive them.
  void BeginJob(const std::atomic<bool>& cancelled);

  // CANCELLED or DEADLINE_EXCEEDED once the job must end.
  absl::Status CheckJob() const;

  // Sends a request that a later Call will make, so that the process can go from one to the next
  // without waiting for us. The calls must come in the same order. Returns false, and sends
  // nothing, if the socket may not have room.
  bool SendAhead(const Request& request);

  // Returns the worker's reply. A request that crashes the process is tried once more.
  absl::StatusOr<std::string> Call(const Request& request);

  bool Holds(const SourcePtr& source) const;

 private:
  struct Slot {
    std::weak_ptr<const std::string> source;
    size_t size = 0;
    uint64_t last_use = 0;
    // The slot remembers a source that the process has dropped, to notice if it comes again.
    bool is_held = false;
    bool came_again = false;
  };

  // Chooses the source's slot and what else the process keeps.
  void PlaceSource(const SourcePtr& source, bool under_load, worker::RequestHeader& header);
  bool Send(const Request& request, bool ahead);
  // Empty if the process broke off or had to be given up.
  std::optional<absl::StatusOr<std::string>> Receive();
  bool Await(short events) const;
  // Returns the wait status.
  int Stop();
  void Report(metrics::Counter counter, absl::string_view reason);

  const Program& program_;
  const Limits limits_;
  metrics::Metrics& metrics_;

  pid_t pid_ = 0;
  UniqueFd socket_;
  std::array<Slot, worker::kSlots> slots_;
  uint64_t uses_ = 0;
  // What the socket takes without blocking, and the requests in it that await their calls.
  size_t socket_room_ = 0;
  size_t bytes_ahead_ = 0;
  size_t requests_ahead_ = 0;

  const std::atomic<bool>* cancelled_ = nullptr;
  Clock::time_point deadline_;
};

}  // namespace foldry::pool
