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

namespace foldry::pool {
namespace {

// How often a waiting thread looks at the job's deadline, cancellation and memory. A cancelled job
// that ends sooner than this keeps its worker, which costs less than starting another.
constexpr int kPollMilliseconds = 20;

// How often a worker whose jobs are all shorter than that has its memory looked at.
constexpr std::chrono::milliseconds kWeighingPeriod(100);

// The sources that a worker keeps beside the current one. Their analyses are many times as large.
constexpr size_t kSpareSourceBytes = size_t{256} << 10;

// What an idle worker may keep: by itself, and with the process that holds a shader compiler. A
// heap that has been large keeps pages that no call can give back, so a larger one is replaced.
constexpr uint64_t kIdleWorkerBytes = uint64_t{48} << 20;
constexpr uint64_t kIdleFamilyBytes = uint64_t{192} << 20;

constexpr uint64_t kLargeReplyBytes = uint64_t{1} << 20;
constexpr uint64_t kMaxReplyBytes = uint64_t{1} << 30;

bool SameSource(const std::weak_ptr<const std::string>& held, const SourcePtr& source) {
  return !held.owner_before(source) && !source.owner_before(held);
}

// Empty if the process holds it already.
absl::string_view SourceToSend(const Request& request, const worker::RequestHeader& header) {
  return absl::string_view(*request.source).substr(0, header.source_size);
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
    // Room for a whole large module saves switching to and fro. The kernel grants what it allows.
    const int bytes = 4 << 20;
    setsockopt(end, SOL_SOCKET, SO_SNDBUF, &bytes, sizeof bytes);
  }
  replies_ = SocketReader(socket_.get());
  const UniqueFd shared = Mailboxes::NewFile();
  mailboxes_ = Mailboxes(shared);
  FOLDRY_ASSIGN_OR_RETURN(pid_, program_.Spawn(theirs, shared, limits_.job_memory_bytes));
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
  mailboxes_ = {};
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

bool Worker::Await(short events, absl::FunctionRef<bool()> is_over) {
  pollfd socket{.fd = socket_.get(), .events = events};
  while (poll(&socket, 1, kPollMilliseconds) <= 0 && !is_over()) {
    if (!CheckJob().ok() || !KeepWithinAllowance()) return false;
  }
  return true;
}

std::array<const std::string*, worker::kSlots> Worker::HeldSources() const {
  std::array<const std::string*, worker::kSlots> held{};
  std::ranges::transform(slots_, held.begin(),
                         [](const Slot& slot) { return slot.is_held ? slot.address : nullptr; });
  return held;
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
  *place = {source, source.get(), size, ++uses_, true, came_again};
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

worker::RequestHeader Worker::Prepare(const Request& request, uint8_t mailbox, bool under_load) {
  worker::RequestHeader header{.step = request.step,
                               .id = ++last_id_,
                               .task_size = static_cast<uint32_t>(request.task.size()),
                               .tools_size = request.tools.size()};
  PlaceSource(request, under_load, header);
  if (request.parts.empty() &&
      Deposit(mailboxes_[mailbox], {request.task, request.tools, SourceToSend(request, header)})) {
    header.mailbox = mailbox;
  }
  return header;
}

std::optional<worker::RequestHeader> Worker::Send(const Request& request) {
  const worker::RequestHeader header = Prepare(request, 0, /*under_load=*/false);
  const absl::string_view head = worker::BytesOf(header);
  const auto wait = [this](short events) { return Await(events); };
  bool is_sent =
      header.mailbox != worker::kNoMailbox
          ? SendAll(socket_.get(), {head}, wait)
          : SendAll(socket_.get(),
                    {head, request.task, request.tools, SourceToSend(request, header)}, wait);
  for (const SourcePtr& part : request.parts) {
    is_sent = is_sent && SendMessage(socket_.get(), *part, wait);
  }
  return is_sent ? std::optional(header) : std::nullopt;
}

void Worker::SendAhead(absl::Span<const Request> requests) {
  // Those that were never called for still own their mailboxes.
  if (!requests_ahead_.empty()) Stop();
  if (!EnsureRunning().ok()) return;
  for (const Request& request : requests) {
    const auto mailbox = static_cast<uint8_t>(requests_ahead_.size());
    const size_t size = request.task.size() + request.tools.size() + request.source->size();
    if (!request.parts.empty() || size >= mailboxes_[mailbox].size()) break;
    requests_ahead_.push_back({Prepare(request, mailbox, /*under_load=*/true),
                               std::string(request.task), std::string(request.tools),
                               request.source});
  }
  std::string headers;
  headers.reserve(requests.size() * sizeof(worker::RequestHeader));
  for (SentRequest& sent : requests_ahead_) {
    sent.header.is_followed = &sent != &requests_ahead_.back() ? 1 : 0;
    absl::StrAppend(&headers, worker::BytesOf(sent.header));
  }
  // The socket is empty, so it has room for these.
  if (!SendAll(socket_.get(), {headers}, [](short /*events*/) { return false; })) {
    Report(metrics::Counter::kWorkersCrashed, DescribeExit(Stop()));
  }
}

std::optional<worker::RequestHeader> Worker::TakeSentAhead(const Request& request) {
  if (requests_ahead_.empty()) return std::nullopt;
  const SentRequest next = std::move(requests_ahead_.front());
  requests_ahead_.pop_front();
  if (next.header.step == request.step && next.source == request.source &&
      next.task == request.task && next.tools == request.tools) {
    return next.header;
  }
  // The replies that are on their way belong to other jobs, which will ask again.
  Stop();
  return std::nullopt;
}

// A reply is posted before anything later is sent. So what the socket holds while there is no
// notice must be this request's reply.
bool Worker::ReceiveHeader(const worker::RequestHeader& request, worker::ReplyHeader& reply) {
  if (request.is_followed != 0) {
    const auto notice = [&] { return mailboxes_.FindNotice(request.mailbox, request.id); };
    if (!notice() && !replies_.has_more() && !Await(POLLIN, [&] { return notice().has_value(); })) {
      return false;
    }
    if (const std::optional<Mailboxes::Notice> posted = notice()) {
      reply = {.code = static_cast<uint16_t>(posted->code),
               .is_in_mailbox = 1,
               .id = posted->id,
               .size = posted->size};
      return true;
    }
  }
  return replies_.Read(SpanOf(reply), [this](short events) { return Await(events); }) &&
         reply.magic == worker::kMagic && reply.id == request.id;
}

std::optional<absl::StatusOr<std::string>> Worker::Receive(const worker::RequestHeader& request) {
  worker::ReplyHeader reply;
  if (!ReceiveHeader(request, reply)) return std::nullopt;
  if (reply.size > kMaxReplyBytes) {
    Stop();
    return absl::OutOfRangeError("the result is larger than the limit of 1 GiB");
  }
  replied_bytes_ += reply.size;
  if (reply.size >= kLargeReplyBytes && !KeepWithinAllowance()) return std::nullopt;
  std::string body;
  if (reply.is_in_mailbox != 0) {
    const std::span<const char> mailbox = mailboxes_[request.mailbox];
    if (mailbox.empty() || reply.size > mailbox.size()) return std::nullopt;
    body.assign(mailbox.data(), reply.size);
  } else {
    body.resize(reply.size);
    if (!replies_.Read(body, [this](short events) { return Await(events); })) return std::nullopt;
  }
  if (reply.code != 0) return absl::Status(static_cast<absl::StatusCode>(reply.code), body);
  return body;
}

absl::StatusOr<std::string> Worker::Call(const Request& request) {
  std::string ending;
  for (int attempt = 0; attempt < 2; ++attempt) {
    std::optional<worker::RequestHeader> sent = TakeSentAhead(request);
    if (!sent) {
      FOLDRY_RETURN_IF_ERROR(CheckJob());
      FOLDRY_RETURN_IF_ERROR(EnsureRunning());
      sent = Send(request);
      if (sent && !Await(POLLIN)) sent.reset();
    }
    if (auto reply = sent ? Receive(*sent) : std::nullopt) return *std::move(reply);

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
