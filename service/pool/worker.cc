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
#include "service/base/resources.h"
#include "service/base/socket.h"

namespace foldry::pool {
namespace {

// How often a waiting thread looks at the job's deadline, cancellation and memory. A cancelled job
// that ends sooner than this keeps its worker, which costs less than starting another.
constexpr int kPollMilliseconds = 20;

// How often a worker whose jobs are all shorter than that has its memory looked at.
constexpr std::chrono::milliseconds kWeighingPeriod(100);

// The sources that a worker keeps beside the current one. Their analyses are many times as large.
constexpr size_t kSpareSourceBytes = size_t{256} << 10;

// A request's header, and what the kernel charges to the socket for its own books.
constexpr size_t kBytesPerRequest = 2048;

// What an idle worker may keep: by itself, and with the process that holds a shader compiler. A
// heap that has been large keeps pages that no call can give back, so a larger one is replaced.
constexpr uint64_t kIdleWorkerBytes = uint64_t{48} << 20;
constexpr uint64_t kIdleFamilyBytes = uint64_t{192} << 20;

constexpr uint64_t kLargeReplyBytes = uint64_t{1} << 20;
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
  requests_ahead_.clear();
  RepayLoan();
  return status;
}

void Worker::RepayLoan() {
  if (std::exchange(has_loan_, false)) allowance_.Repay();
}

uint64_t Worker::Weigh() {
  weighed_at_ = Clock::now();
  return pid_ == 0 ? 0 : PrivateBytesWithDescendants(pid_);
}

bool Worker::KeepWithinAllowance() {
  const uint64_t bytes = Weigh() + replied_bytes_;
  has_outgrown_loan_ = bytes > allowance_.with_loan();
  if (has_outgrown_loan_) return false;
  if (has_loan_ || bytes <= allowance_.without_loan()) return true;
  has_loan_ = allowance_.TryBorrow();
  if (has_loan_) return true;

  kill(-pid_, SIGSTOP);
  has_loan_ = allowance_.Borrow([&] { return cancelled_->load(); });
  kill(-pid_, SIGCONT);
  // The wait is not the job's time.
  deadline_ += Clock::now() - weighed_at_;
  return has_loan_;
}

void Worker::ShedMemory() {
  has_worked_ = true;
  if (!has_loan_ && Clock::now() - weighed_at_ < kWeighingPeriod) return;
  if (Weigh() <= allowance_.without_loan()) {
    RepayLoan();
    return;
  }
  has_loan_ = has_loan_ || allowance_.TryBorrow();
  if (!has_loan_ || allowance_.IsWanted()) Stop();
}

void Worker::Rest() {
  if (!std::exchange(has_worked_, false) || pid_ == 0) return;
  if (PrivateBytes(pid_) > kIdleWorkerBytes ||
      Weigh() > std::min(kIdleFamilyBytes, allowance_.without_loan())) {
    Stop();
  }
  RepayLoan();
}

void Worker::Report(metrics::Counter counter, absl::string_view reason) {
  metrics_.Add(counter);
  log::Write(
      counter == metrics::Counter::kWorkersCancelled ? log::Level::kDebug : log::Level::kWarning,
      "worker_ended", {{"reason", reason}});
}

void Worker::BeginJob(const std::atomic<bool>& cancelled) {
  cancelled_ = &cancelled;
  replied_bytes_ = 0;
  deadline_ = Clock::now() + FromSeconds(limits_.job_seconds);
}

absl::Status Worker::CheckJob() const {
  if (*cancelled_) return absl::CancelledError("nobody waits for the job");
  if (Clock::now() < deadline_) return absl::OkStatus();
  return absl::DeadlineExceededError(
      absl::StrCat("the job passed the limit of ", limits_.job_seconds, " s; see --job-timeout"));
}

bool Worker::Await(short events) {
  pollfd socket{.fd = socket_.get(), .events = events};
  while (poll(&socket, 1, kPollMilliseconds) <= 0) {
    if (!CheckJob().ok() || !KeepWithinAllowance()) return false;
  }
  return true;
}

bool Worker::Holds(const SourcePtr& source) const {
  return std::any_of(slots_.begin(), slots_.end(), [&](const Slot& slot) {
    return slot.is_held && SameSource(slot.source, source);
  });
}

void Worker::PlaceSource(const Request& request, bool under_load, worker::RequestHeader& header) {
  const SourcePtr& source = request.source;
  size_t size = source->size();
  for (const SourcePtr& part : request.parts) size += sizeof(uint64_t) + part->size();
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
  if (!held) header.source_size = size;
  *place = {source, size, ++uses_, true, came_again};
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

std::optional<uint64_t> Worker::Send(const Request& request, bool ahead) {
  worker::RequestHeader header{.step = request.step,
                               .id = ++last_id_,
                               .task_size = request.task.size(),
                               .tools_size = request.tools.size()};
  PlaceSource(request, ahead, header);
  const auto wait = [&](short events) { return !ahead && Await(events); };
  const auto source = absl::string_view(*request.source).substr(0, header.source_size);
  bool is_sent =
      SendAll(socket_.get(), {worker::BytesOf(header), request.task, request.tools, source}, wait);
  for (const SourcePtr& part : request.parts) {
    is_sent = is_sent && SendMessage(socket_.get(), *part, wait);
  }
  return is_sent ? std::optional(header.id) : std::nullopt;
}

// It must never block: the process may itself be blocked on replies that we have yet to read.
bool Worker::SendAhead(const Request& request) {
  if (requests_ahead_.empty()) {
    bytes_ahead_ = 0;
    if (!EnsureRunning().ok()) return false;
  }
  bytes_ahead_ += kBytesPerRequest + request.task.size() + request.tools.size() +
                  (Holds(request.source) ? 0 : request.source->size());
  if (bytes_ahead_ > socket_room_) return false;
  const std::optional<uint64_t> id = Send(request, /*ahead=*/true);
  if (!id) {
    Report(metrics::Counter::kWorkersCrashed, DescribeExit(Stop()));
    return false;
  }
  requests_ahead_.push_back(
      {*id, request.step, std::string(request.task), std::string(request.tools), request.source});
  return true;
}

std::optional<uint64_t> Worker::TakeSentAhead(const Request& request) {
  if (requests_ahead_.empty()) return std::nullopt;
  const SentRequest next = std::move(requests_ahead_.front());
  requests_ahead_.pop_front();
  if (next.step == request.step && next.source == request.source && next.task == request.task &&
      next.tools == request.tools) {
    return next.id;
  }
  // The replies that are on their way belong to other jobs, which will ask again.
  Stop();
  return std::nullopt;
}

std::optional<absl::StatusOr<std::string>> Worker::Receive(uint64_t id) {
  const auto wait = [this](short events) { return Await(events); };
  worker::ReplyHeader reply;
  if (!ReceiveAll(socket_.get(), {SpanOf(reply)}, wait) || reply.magic != worker::kMagic ||
      reply.id != id) {
    return std::nullopt;
  }
  if (reply.size > kMaxReplyBytes) {
    Stop();
    return absl::OutOfRangeError("the result is larger than the limit of 1 GiB");
  }
  replied_bytes_ += reply.size;
  if (reply.size >= kLargeReplyBytes && !KeepWithinAllowance()) return std::nullopt;
  std::string body(reply.size, '\0');
  if (!ReceiveAll(socket_.get(), {body}, wait)) return std::nullopt;
  if (reply.code != 0) return absl::Status(static_cast<absl::StatusCode>(reply.code), body);
  return body;
}

absl::StatusOr<std::string> Worker::Call(const Request& request) {
  std::string ending;
  for (int attempt = 0; attempt < 2; ++attempt) {
    std::optional<uint64_t> id = TakeSentAhead(request);
    if (!id) {
      FOLDRY_RETURN_IF_ERROR(CheckJob());
      FOLDRY_RETURN_IF_ERROR(EnsureRunning());
      id = Send(request, /*ahead=*/false);
      if (id && !Await(POLLIN)) id.reset();
    }
    if (auto reply = id ? Receive(*id) : std::nullopt) return *std::move(reply);

    const int status = Stop();
    if (std::exchange(has_outgrown_loan_, false) ||
        (WIFEXITED(status) && WEXITSTATUS(status) == worker::kOutOfMemoryStatus)) {
      Report(metrics::Counter::kWorkersOutOfMemory, "memory");
      return absl::OutOfRangeError(
          absl::StrCat("the job passed the limit of ", limits_.job_memory_bytes,
                       " bytes of memory; see --job-memory, and a server's --memory"));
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
