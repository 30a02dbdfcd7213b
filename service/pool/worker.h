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

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "service/base/clock.h"
#include "service/base/files.h"
#include "service/base/mailboxes.h"
#include "service/base/socket.h"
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

  // Sends requests that later Calls will make, so that the process can go from one to the next
  // without waiting for us. The calls should come in the same order. It stops at the first request
  // that finds no room in a mailbox.
  void SendAhead(absl::Span<const Request> requests);

  // Returns the worker's reply. A request that crashes the process is tried once more.
  absl::StatusOr<std::string> Call(const Request& request);

  // Only a hint, since a source may have been freed and its address used again. Some are null.
  std::array<const std::string*, worker::kSlots> HeldSources() const;

 private:
  struct Slot {
    std::weak_ptr<const std::string> source;
    const std::string* address = nullptr;
    size_t size = 0;
    uint64_t last_use = 0;
    // The slot remembers a source that the process has dropped, to notice if it comes again.
    bool is_held = false;
    bool came_again = false;
  };

  struct SentRequest {
    worker::RequestHeader header;
    std::string task;
    std::string tools;
    SourcePtr source;
  };

  // Chooses the source's slot and what else the process keeps.
  void PlaceSource(const Request& request, bool under_load, worker::RequestHeader& header);
  // Numbers the request, and puts its body in the mailbox if it fits.
  worker::RequestHeader Prepare(const Request& request, uint8_t mailbox, bool under_load);
  // Returns the header that was sent, or nothing if the process broke off.
  std::optional<worker::RequestHeader> Send(const Request& request);
  // The header with which the request was sent ahead, if it is the next.
  std::optional<worker::RequestHeader> TakeSentAhead(const Request& request);
  // Empty if the process broke off, answered another request or had to be given up.
  std::optional<absl::StatusOr<std::string>> Receive(const worker::RequestHeader& request);
  bool ReceiveHeader(const worker::RequestHeader& request, worker::ReplyHeader& reply);
  // Waits for the socket, or until `is_over` holds at a look at the job. Returns false if the job
  // must end.
  bool Await(
      short events, absl::FunctionRef<bool()> is_over = [] { return false; });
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
  SocketReader replies_;
  Mailboxes mailboxes_;
  std::array<Slot, worker::kSlots> slots_;
  uint64_t uses_ = 0;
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
