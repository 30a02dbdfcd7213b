// One worker process, as the pool's thread for it sees it.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "service/base/clock.h"
#include "service/base/files.h"
#include "service/metrics/metrics.h"
#include "service/pool/allowance.h"
#include "service/pool/program.h"
#include "service/worker/protocol.h"

namespace foldry::pool {

// A source is known by its address: jobs that share the pointer share the worker's analysis.
using SourcePtr = std::shared_ptr<const std::string>;

struct Limits {
  double job_seconds = 60;
  uint64_t job_memory_bytes = uint64_t{2} << 30;
  // For all workers and their tools together.
  uint64_t pool_memory_bytes = UINT64_MAX;
};

struct Request {
  worker::Step step = worker::Step::kRun;
  absl::string_view task;
  absl::string_view tools;
  SourcePtr source;
  // If there are any, the worker's source is the list of these, and `source` is an empty one of its
  // own. To join them here would take memory that nothing accounts for.
  absl::Span<const SourcePtr> parts;
};

// Not thread-safe, and the process dies with the thread that started it.
class Worker {
 public:
  Worker(const Program& program, Limits limits, Allowance& allowance, metrics::Metrics& metrics)
      : program_(program), limits_(limits), allowance_(allowance), metrics_(metrics) {}
  ~Worker() { Stop(); }

  // Starts the process if there is none, or if it has died.
  absl::Status EnsureRunning();

  // Starts the clock for the calls of one job. `cancelled` must outlive them.
  void BeginJob(const std::atomic<bool>& cancelled);

  // Ends the process if it holds more memory than it may keep between calls.
  void ShedMemory();

  // The same for a worker that has been idle for a while, which may keep less.
  void Rest();

  // CANCELLED or DEADLINE_EXCEEDED once the job must end.
  absl::Status CheckJob() const;

  // Sends a request that a later Call will make, so that the process can go from one to the next
  // without waiting for us. The calls should come in the same order. Returns false, and sends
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

  struct SentRequest {
    uint64_t id = 0;
    worker::Step step = worker::Step::kRun;
    std::string task;
    std::string tools;
    SourcePtr source;
  };

  // Chooses the source's slot and what else the process keeps.
  void PlaceSource(const Request& request, bool under_load, worker::RequestHeader& header);
  // Returns the request's id, or nothing if it could not be sent.
  std::optional<uint64_t> Send(const Request& request, bool ahead);
  // The id under which the request was sent ahead, if it is the next.
  std::optional<uint64_t> TakeSentAhead(const Request& request);
  // Empty if the process broke off, answered another request or had to be given up.
  std::optional<absl::StatusOr<std::string>> Receive(uint64_t id);
  bool Await(short events);
  // Pauses a job that has outgrown its share until it has a loan. Returns false if it must end.
  bool KeepWithinAllowance();
  uint64_t Weigh();
  void RepayLoan();
  // Returns the wait status.
  int Stop();
  void Report(metrics::Counter counter, absl::string_view reason);

  const Program& program_;
  const Limits limits_;
  Allowance& allowance_;
  metrics::Metrics& metrics_;

  pid_t pid_ = 0;
  UniqueFd socket_;
  std::array<Slot, worker::kSlots> slots_;
  uint64_t uses_ = 0;
  // What the socket takes without blocking, and the requests in it that await their calls.
  size_t socket_room_ = 0;
  size_t bytes_ahead_ = 0;
  std::deque<SentRequest> requests_ahead_;
  uint64_t last_id_ = 0;

  Clock::time_point weighed_at_;
  // The replies to this job, which the server now holds for it.
  uint64_t replied_bytes_ = 0;
  bool has_loan_ = false;
  bool has_outgrown_loan_ = false;
  bool has_worked_ = false;

  const std::atomic<bool>* cancelled_ = nullptr;
  Clock::time_point deadline_;
};

}  // namespace foldry::pool
