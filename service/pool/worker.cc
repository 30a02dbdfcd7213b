#include "service/pool/worker.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <utility>

#include "core/base/status.h"
#include "service/base/log.h"
#include "service/base/socket.h"

namespace foldry::pool {
namespace {

// How often a waiting thread looks at the job's deadline and cancellation. A cancelled job that
// ends sooner than this keeps its worker, which costs less than starting another.
constexpr int kPollMilliseconds = 20;

// The sources that a worker keeps beside the current one. Their analyses are many times as large.
constexpr size_t kSpareSourceBytes = size_t{256} << 10;

// A request's header, and what the kernel charges to the socket for its own books.
constexpr size_t kBytesPerRequest = 2048;

constexpr uint64_t kMaxReplyBytes = uint64_t{1} << 30;

bool SameSource(const std::weak_ptr<const std::string>& held, const SourcePtr& source) {
  return !held.owner_before(source) && !source.owner_before(held);
}

std::string DescribeExit(int status) {
  return WIFSIGNALED(status) ? absl::StrCat("signal ", WTERMSIG(status))
                             : absl::StrCat("exit status ", WEXITSTATUS(status));
}

}  // namespace

absl::Status Worker::EnsureRunning() {
  if (pid_ != 0) {
    // An idle worker says nothing, so any event is its end.
    pollfd socket{.fd = socket_.get(), .events = POLLIN};
    if (poll(&socket, 1, 0) <= 0) return absl::OkStatus();
    Report(metrics::Counter::kWorkersCrashed, DescribeExit(Stop()));
  }
  std::array<int, 2> pair{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair.data()) != 0) {
    return absl::UnavailableError(absl::StrCat("cannot start a worker: ", ErrnoText()));
  }
  socket_ = UniqueFd(pair[0]);
  const UniqueFd theirs(pair[1]);
  for (const int end : pair) {
    // Room for a whole module saves switching to and fro. The kernel grants what it allows.
    const int bytes = 4 << 20;
    setsockopt(end, SOL_SOCKET, SO_SNDBUF, &bytes, sizeof bytes);
  }
  // Linux reports twice the room that there is for data.
  int granted = 0;
  socklen_t size = sizeof granted;
  getsockopt(socket_.get(), SOL_SOCKET, SO_SNDBUF, &granted, &size);
  socket_room_ = granted / 2;
  FOLDRY_ASSIGN_OR_RETURN(pid_, program_.Spawn(theirs.get(), limits_.job_memory_bytes));
  return absl::OkStatus();
}

int Worker::Stop() {
  int status = 0;
  if (pid_ != 0) {
    kill(-pid_, SIGKILL);
    while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
    }
  }
  pid_ = 0;
  socket_ = UniqueFd();
  slots_ = {};
  requests_ahead_ = 0;
  return status;
}

void Worker::Report(metrics::Counter counter, absl::string_view reason) {
  metrics_.Add(counter);
  log::Write(
      counter == metrics::Counter::kWorkersCancelled ? log::Level::kDebug : log::Level::kWarning,
      "worker_ended", {{"reason", reason}});
}

void Worker::BeginJob(const std::atomic<bool>& cancelled) {
  cancelled_ = &cancelled;
  deadline_ = Clock::now() + FromSeconds(limits_.job_seconds);
}

absl::Status Worker::CheckJob() const {
  if (*cancelled_) return absl::CancelledError("nobody waits for the job");
  if (Clock::now() < deadline_) return absl::OkStatus();
  return absl::DeadlineExceededError(
      absl::StrCat("the job passed the limit of ", limits_.job_seconds, " s; see --job-timeout"));
}

bool Worker::Await(short events) const {
  pollfd socket{.fd = socket_.get(), .events = events};
  while (poll(&socket, 1, kPollMilliseconds) <= 0) {
    if (!CheckJob().ok()) return false;
  }
  return true;
}

bool Worker::Holds(const SourcePtr& source) const {
  return std::any_of(slots_.begin(), slots_.end(), [&](const Slot& slot) {
    return slot.is_held && SameSource(slot.source, source);
  });
}

void Worker::PlaceSource(const SourcePtr& source, bool under_load, worker::RequestHeader& header) {
  // A source that nobody refers to any more can have no further variant.
  for (Slot& slot : slots_) {
    if (slot.source.expired()) slot = {};
  }
  auto* place = std::find_if(slots_.begin(), slots_.end(),
                             [&](const Slot& slot) { return SameSource(slot.source, source); });
  const bool came_again = place != slots_.end();
  const bool held = came_again && place->is_held;
  if (!came_again) {
    place = std::min_element(slots_.begin(), slots_.end(),
                             [](const Slot& a, const Slot& b) { return a.last_use < b.last_use; });
  }
  if (!held) header.source_size = source->size();
  *place = {source, source->size(), ++uses_, true, came_again};
  header.slot = static_cast<uint8_t>(place - slots_.begin());
  if (held) header.kept_slots = 1U << header.slot;

  size_t spare = 0;
  for (size_t i = 0; i < slots_.size(); ++i) {
    Slot& slot = slots_[i];
    if (i == header.slot || !slot.is_held) continue;
    // Under load, a source that had one job makes way: the next reuses its memory while that is
    // still in the processor's cache.
    slot.is_held = spare + slot.size <= kSpareSourceBytes && (slot.came_again || !under_load);
    if (!slot.is_held) continue;
    spare += slot.size;
    header.kept_slots |= 1U << i;
  }
}

bool Worker::Send(const Request& request, bool ahead) {
  worker::RequestHeader header{
      .step = request.step, .task_size = request.task.size(), .tools_size = request.tools.size()};
  PlaceSource(request.source, ahead, header);
  const auto wait = [&](short events) { return !ahead && Await(events); };
  const absl::string_view source(request.source->data(), header.source_size);
  return SendAll(socket_.get(), {worker::BytesOf(header), request.task, request.tools, source},
                 wait);
}

// It must never block: the process may itself be blocked on replies that we have yet to read.
bool Worker::SendAhead(const Request& request) {
  if (requests_ahead_ == 0) {
    bytes_ahead_ = 0;
    if (!EnsureRunning().ok()) return false;
  }
  bytes_ahead_ += kBytesPerRequest + request.task.size() + request.tools.size() +
                  (Holds(request.source) ? 0 : request.source->size());
  if (bytes_ahead_ > socket_room_) return false;
  if (!Send(request, /*ahead=*/true)) {
    Report(metrics::Counter::kWorkersCrashed, DescribeExit(Stop()));
    return false;
  }
  ++requests_ahead_;
  return true;
}

std::optional<absl::StatusOr<std::string>> Worker::Receive() {
  const auto wait = [this](short events) { return Await(events); };
  worker::ReplyHeader reply;
  if (!ReceiveAll(socket_.get(), {SpanOf(reply)}, wait) || reply.magic != worker::kMagic) {
    return std::nullopt;
  }
  if (reply.size > kMaxReplyBytes) {
    Stop();
    return absl::OutOfRangeError("the result is larger than the limit of 1 GiB");
  }
  std::string body(reply.size, '\0');
  if (!ReceiveAll(socket_.get(), {body}, wait)) return std::nullopt;
  if (reply.code != 0) return absl::Status(static_cast<absl::StatusCode>(reply.code), body);
  return body;
}

absl::StatusOr<std::string> Worker::Call(const Request& request) {
  std::string ending;
  for (int attempt = 0; attempt < 2; ++attempt) {
    bool sent = requests_ahead_ > 0;
    if (sent) {
      --requests_ahead_;
    } else {
      FOLDRY_RETURN_IF_ERROR(CheckJob());
      FOLDRY_RETURN_IF_ERROR(EnsureRunning());
      sent = Send(request, /*ahead=*/false) && Await(POLLIN);
    }
    if (auto reply = sent ? Receive() : std::nullopt) return *std::move(reply);

    const int status = Stop();
    if (WIFEXITED(status) && WEXITSTATUS(status) == worker::kOutOfMemoryStatus) {
      Report(metrics::Counter::kWorkersOutOfMemory, "memory");
      return absl::OutOfRangeError(absl::StrCat("the job passed the limit of ",
                                                limits_.job_memory_bytes,
                                                " bytes of memory; see --job-memory"));
    }
    if (absl::Status stopped = CheckJob(); !stopped.ok()) {
      Report(absl::IsCancelled(stopped) ? metrics::Counter::kWorkersCancelled
                                        : metrics::Counter::kWorkersTimedOut,
             stopped.message());
      return stopped;
    }
    ending = DescribeExit(status);
    Report(metrics::Counter::kWorkersCrashed, ending);
  }
  return absl::InternalError(absl::StrCat("the job crashed a worker twice (", ending,
                                          "); please report it, with the source and the options"));
}

}  // namespace foldry::pool
