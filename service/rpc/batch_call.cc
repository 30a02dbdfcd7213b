// CompileBatch. A job goes from the message being read, to running in the scheduler, to the outbox.
// One that lacks its source or a file is parked on the way, and is ready again when they come. Each
// stage takes more only while the next has room, so a client that stops reading stops its jobs.
// The size of a result is not known before it is there. One that finds no room is dropped, and its
// job is ready again: by then it is usually a hit.

#include <grpcpp/alarm.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "service/base/log.h"
#include "service/base/wire.h"
#include "service/rpc/call.h"
#include "service/rpc/codec.h"
#include "service/rpc/upload_turns.h"

namespace foldry::rpc {
namespace {

constexpr size_t kMinRunningJobs = 128;
constexpr size_t kJobsPerLookup = 16;
// One call's share of the requests, and of the results that have not been taken.
constexpr uint64_t kMaxBytesAhead = uint64_t{32} << 20;
constexpr uint64_t kMaxBytesUnsent = uint64_t{32} << 20;

// A write costs about as much as a compile. So while more results are about to come, the first
// waits a moment for them.
constexpr std::chrono::milliseconds kLinger(10);
constexpr size_t kLingerPieces = 32;

// A server that is draining, or short of room, waits this long for an idle client's next message.
constexpr double kIdleSeconds = 1;

class BatchCall final : public Call {
 public:
  using Call::Call;

 private:
  // One message's share of the server's queue, which lasts until the last of its jobs ends.
  struct Charge {
    Charge(jobs::Admission::Grant granted, std::atomic<uint64_t>& call_total)
        : grant(std::move(granted)), total(call_total) {
      total += grant.bytes();
    }
    ~Charge() { total -= grant.bytes(); }

    jobs::Admission::Grant grant;
    std::atomic<uint64_t>& total;
  };
  // Null for a message that was not admitted.
  using ChargePtr = std::shared_ptr<Charge>;

  struct Entry {
    uint64_t id = 0;
    jobs::Job job;
    uint64_t announced_size = 0;
    ChargePtr charge;
    // Of the messages that brought the source and the files, if those were others.
    std::vector<ChargePtr> source_charges;
    jobs::Scheduler::Ticket ticket;
  };
  // A job is parked under each digest that it lacks. It is empty once it has moved on.
  using Parked = std::shared_ptr<std::optional<Entry>>;

  void Request(void* tag) override {
    host_.service.RequestCompileBatch(&context_, &stream_, host_.queue.get(), host_.queue.get(),
                                      tag);
  }

  std::unique_ptr<Call> Successor() const override { return NewBatchCall(host_); }

  void Start(const grpc::Status& admitted) override {
    last_active_ = Clock::now();
    if (!admitted.ok()) Close(admitted);
    Advance();
  }

  void Cancelled() override {
    for (const auto& running : running_) host_.scheduler.Cancel(running.second.ticket);
    running_.clear();
    ready_.clear();
    unstarted_.clear();
    outbox_ = {};
    Close(grpc::Status::CANCELLED);
    Advance();
  }

  void Swept() override {
    if (turns_.EndOverdueTurns()) {
      log::Write(log::Level::kWarning, "upload_overdue", {{"peer", context_.peer()}});
    }
    // Clients that have stopped reading may be what keeps the queue full.
    if (turns_.is_in_line()) host_.NoteShortage();
    if (!closed_ && !writing_ && running_.empty() && SecondsSince(last_active_) >= kIdleSeconds) {
      if (host_.admission.used() >= host_.admission.limit() / 2) ForgetOffered();
      if (host_.draining) Close({grpc::StatusCode::UNAVAILABLE, "the server is stopping"});
    }
    // Other calls may have made room.
    Advance();
  }

  void ForgetOffered() {
    offered_.clear();
    offered_charge_ = nullptr;
  }

  // Reads no more. The call ends with `status` once the jobs in hand have their results.
  void Close(const grpc::Status& status) {
    if (status_.ok()) status_ = status;
    closed_ = true;
    turns_.Clear();
    for (auto& parked : std::exchange(parked_, {})) {
      for (const Parked& entry : parked.second) {
        if (*entry) Park(*std::exchange(*entry, std::nullopt));
      }
    }
  }

  // It takes the lock only once the message has been copied and hashed, so that workers which
  // bring results do not wait for that.
  void Received(bool ok) {
    absl::StatusOr<ReceivedRequest> request;
    if (ok) request = Unpack();
    const std::lock_guard lock(mutex_);
    reading_ = false;
    last_active_ = Clock::now();
    if (!ok || !request.ok()) {
      Close(ok ? ToGrpc(request.status()) : grpc::Status::OK);
    } else if (!closed_) {
      Take(*std::move(request));
    }
    Advance();
  }

  absl::StatusOr<ReceivedRequest> Unpack() {
    // To name the jobs of a large message that is refused would take a copy of it.
    if (request_.Length() > jobs::kMessageSlack &&
        host_.admission.used() >= std::max(host_.admission.limit(), held_bytes_ + 1)) {
      request_.Clear();
      host_.metrics.Add(metrics::Counter::kCallsOverloaded);
      return QueueIsFull(host_);
    }
    const uint32_t max_jobs = host_.options.max_jobs;
    std::optional<ReceivedRequest> request = ReadBatchRequest(request_, max_jobs);
    if (!request) return Invalid("a message is not a valid foldry.v1.CompileBatchRequest");
    if ((job_count_ += request->jobs.size()) > max_jobs || request->has_too_many) {
      return absl::OutOfRangeError(absl::StrCat("the call has more than the server's limit of ",
                                                max_jobs, " jobs (--max-jobs); split it"));
    }
    return *std::move(request);
  }

  void Take(ReceivedRequest request) {
    if (!request.uploads.empty()) ForgetOffered();
    const bool is_busy = !running_.empty() || (!parked_.empty() && request.uploads.empty());
    jobs::Admission::Grant grant = host_.admission.Admit(
        request.bytes + (request.jobs.size() + request.uploads.size()) * kBytesPerJob, held_bytes_,
        is_busy);
    charge_ = grant ? std::make_shared<Charge>(std::move(grant), held_bytes_) : nullptr;
    unstarted_ = std::move(request.jobs);
    for (const Upload& upload : request.uploads) TakeSource(upload);
  }

  void TakeSource(const Upload& upload) {
    const Digest& digest = upload.digest;
    const size_t size = upload.bytes->size();
    host_.metrics.Add(metrics::Counter::kSourceBytes, static_cast<double>(size));
    absl::Status status = CheckSourceSize(size, host_.options.memory.sizes.max_source);
    if (status.ok() && charge_ == nullptr) status = QueueIsFull(host_);
    if (status.ok()) {
      offered_[digest] = upload.bytes;
      offered_charge_ = charge_;
    }
    turns_.Forget(digest);
    auto parked = parked_.extract(digest);
    if (parked.empty()) return;
    for (const Parked& entry : parked.mapped()) {
      if (!*entry) continue;
      if (!status.ok()) {
        Refuse(std::exchange(*entry, std::nullopt)->id, status);
      } else if (UseOffered(**entry)) {
        ready_.push_back(*std::exchange(*entry, std::nullopt));
      }
    }
  }

  // Gives the job what it lacks of the client's latest sources. Returns whether it is whole.
  bool UseOffered(Entry& entry) {
    return entry.job.Fill([&](const Digest& digest) -> jobs::SourcePtr {
      const auto found = offered_.find(digest);
      if (found == offered_.end()) return nullptr;
      entry.source_charges.push_back(offered_charge_);
      return found->second;
    });
  }

  void Refuse(uint64_t id, const absl::Status& status) {
    host_.scheduler.CountFailure(status.code());
    PushBatchResult(outbox_, id, {status});
  }

  void StartNextOfMessage(size_t count) {
    std::vector<Entry> entries;
    std::vector<jobs::Job> jobs;
    entries.reserve(count);
    jobs.reserve(count);
    for (; count > 0; --count, unstarted_.pop_front()) {
      DecodedJob decoded = decoder_.Decode(std::move(unstarted_.front()));
      if (decoded.status.ok() && charge_ == nullptr) decoded.status = QueueIsFull(host_);
      if (!decoded.status.ok()) {
        Refuse(decoded.id, decoded.status);
        continue;
      }
      if (const jobs::SourcePtr& source = decoded.job.source) {
        host_.metrics.Add(metrics::Counter::kSourceBytes, static_cast<double>(source->size()));
      }
      entries.push_back(
          {.id = decoded.id, .announced_size = decoded.announced_size, .charge = charge_});
      jobs.push_back(std::move(decoded.job));
    }
    std::vector<std::optional<jobs::Answer>> hits = host_.scheduler.AnswerHits(jobs);
    for (size_t i = 0; i < jobs.size(); ++i) {
      Entry& entry = entries[i];
      entry.job = std::move(jobs[i]);
      entry.job.client = reinterpret_cast<uintptr_t>(this);
      if (hits[i]) {
        Send(std::move(entry), *std::move(hits[i]));
      } else {
        UseOffered(entry);
        Submit(std::move(entry));
      }
    }
  }

  uint64_t MaxUnsent() const {
    return std::max(kMessageBytes, std::min(kMaxBytesUnsent, host_.unsent->limit() / 4));
  }

  void Send(Entry entry, jobs::Answer answer) {
    if (answer.status.ok()) {
      result_bytes_ = std::max(answer.result->size(), result_bytes_ - result_bytes_ / 16);
    }
    const bool has_others = writing_ || !outbox_.empty();
    if ((!answer.status.ok() || outbox_.bytes() < MaxUnsent()) &&
        host_.Charge(answer, has_others)) {
      PushBatchResult(outbox_, entry.id, answer);
    } else if (has_others) {
      entry.job.has_missed = false;
      has_lost_work_ |= entry.job.task->no_cache;
      ready_.push_back(std::move(entry));
      is_out_of_room_ = true;
      result_bytes_ = std::max(result_bytes_, MaxUnsent());
    } else {
      Refuse(entry.id, TooMuchIsUnsent(host_));
    }
  }

  void Submit(Entry entry) {
    const uint64_t serial = next_serial_++;
    const auto done = [this, serial, self = shared_from_this()](const jobs::Answer& answer) {
      const std::lock_guard lock(mutex_);
      auto running = running_.extract(serial);
      if (running.empty()) return;
      Answered(std::move(running.mapped()), answer);
      Advance();
    };
    if (const auto answer = host_.scheduler.Submit(entry.job, entry.ticket, done)) {
      Answered(std::move(entry), *answer);
    } else {
      running_.emplace(serial, std::move(entry));
    }
  }

  void Answered(Entry entry, const jobs::Answer& answer) {
    if (!absl::IsNotFound(answer.status)) {
      Send(std::move(entry), answer);
      return;
    }
    // The source may have come while the job was being looked up.
    entry.job.has_missed = true;
    if (UseOffered(entry) || host_.scheduler.FindSources(entry.job)) {
      ready_.push_back(std::move(entry));
    } else {
      Park(std::move(entry));
    }
  }

  void Park(Entry entry) {
    if (closed_) {
      // After an error the client sends its unfinished jobs again.
      if (status_.ok()) {
        Refuse(entry.id, absl::NotFoundError("the server lacks the source, and none was sent"));
      }
      return;
    }
    const Parked parked = std::make_shared<std::optional<Entry>>(std::move(entry));
    for (const Digest& digest : (*parked)->job.Lacking()) {
      std::vector<Parked>& waiting = parked_[digest];
      if (waiting.empty()) {
        const uint64_t size = digest == (*parked)->job.digest ? (*parked)->announced_size : 0;
        size > UploadTurns::kSmallBytes ? turns_.Want(digest, size) : AskFor(digest);
      }
      waiting.push_back(parked);
    }
  }

  void AskInTurn() {
    while (const std::optional<Digest> source = turns_.Next()) {
      // Its jobs may have been refused meanwhile, for another of their files.
      if (std::ranges::any_of(parked_[*source],
                              [](const Parked& job) { return job->has_value(); })) {
        AskFor(*source);
      } else {
        parked_.erase(*source);
        turns_.Forget(*source);
      }
    }
  }

  void AskFor(const Digest& source) {
    std::string field;
    wire::AppendBytes(field, v1::CompileBatchResponse::kMissingSourcesFieldNumber, AsBytes(source));
    outbox_.Push(std::move(field));
  }

  bool HasJobsToStart() const { return !ready_.empty() || !unstarted_.empty(); }

  // How many more jobs may run. While results are large it is fewer, so that theirs find room.
  size_t RoomForJobs() const {
    if (is_out_of_room_ || outbox_.bytes() >= kMessageBytes) return 0;
    const size_t workers = host_.scheduler.workers();
    const size_t window =
        std::clamp(MaxUnsent() / (result_bytes_ + 1), has_lost_work_ ? 1 : workers,
                   std::max(kMinRunningJobs, 4 * workers));
    return window - std::min(window, running_.size());
  }

  void StartJobs() {
    if (!writing_ && outbox_.empty()) is_out_of_room_ = false;
    while (HasJobsToStart() && RoomForJobs() > 0) {
      if (ready_.empty()) {
        StartNextOfMessage(std::min({kJobsPerLookup, unstarted_.size(), RoomForJobs()}));
      } else {
        Entry entry = std::move(ready_.front());
        ready_.pop_front();
        Submit(std::move(entry));
      }
    }
    if (unstarted_.empty()) charge_ = nullptr;
  }

  void WriteOrLinger() {
    if (writing_ || outbox_.empty()) return;
    if (running_.size() > host_.scheduler.workers() && outbox_.count() < kLingerPieces &&
        outbox_.bytes() < kMessageBytes && !has_lingered_) {
      if (std::exchange(lingering_, true)) return;
      alarm_.Set(host_.queue.get(), std::chrono::system_clock::now() + kLinger,
                 lingered_.Arm(shared_from_this()));
      return;
    }
    has_lingered_ = false;
    writing_ = true;
    writing_since_ = Clock::now();
    stream_.Write(outbox_.Take(), written_.Arm(shared_from_this()));
  }

  // Parked jobs need further reads, so only running ones, which end by themselves, hold reads back.
  bool WantsMessage() const {
    const uint64_t ahead = std::min(kMaxBytesAhead, host_.admission.limit() / 8);
    return !HasJobsToStart() && outbox_.bytes() < kMessageBytes &&
           (running_.empty() || held_bytes_ < ahead);
  }

  // Does all that can be done now. Every event ends with it.
  void Advance() {
    if (finished_) return;
    StartJobs();
    AskInTurn();
    WriteOrLinger();
    StartJobs();
    if (!closed_ && !reading_ && WantsMessage()) {
      reading_ = true;
      stream_.Read(&request_, read_.Arm(shared_from_this()));
    }
    if (closed_ && !writing_ && outbox_.empty() && running_.empty() && !HasJobsToStart()) {
      finished_ = true;
      stream_.Finish(status_, finish_.Arm(shared_from_this()));
      if (log::Enabled(log::Level::kDebug)) {
        log::Write(log::Level::kDebug, "batch_ended",
                   {{"peer", context_.peer()},
                    {"jobs", absl::StrCat(job_count_.load())},
                    {"error", status_.error_message()}});
      }
    }
  }

  grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer> stream_{&context_};
  grpc::ByteBuffer request_;
  grpc::Alarm alarm_;
  Event read_{[this](bool ok) { Received(ok); }};
  Event written_ = LockedEvent([this](bool ok) {
    writing_ = false;
    writing_since_.reset();
    last_active_ = Clock::now();
    ok ? Advance() : Cancelled();
  });
  Event lingered_ = LockedEvent([this](bool) {
    lingering_ = false;
    has_lingered_ = !outbox_.empty();
    Advance();
  });
  Event finish_{[](bool) {}};
  bool reading_ = false;
  bool writing_ = false;
  bool lingering_ = false;
  bool has_lingered_ = false;
  bool closed_ = false;
  bool finished_ = false;
  // A result has been dropped, and no job starts until those before it have been sent.
  bool is_out_of_room_ = false;
  // One of those was in no cache, so to leave workers idle costs less than to drop more.
  bool has_lost_work_ = false;
  // The size of the largest recent result.
  size_t result_bytes_ = 0;
  grpc::Status status_;
  Clock::time_point last_active_;
  std::atomic<uint64_t> job_count_ = 0;
  uint64_t next_serial_ = 0;
  // Before every member that holds a Charge.
  std::atomic<uint64_t> held_bytes_ = 0;

  // Of the latest message.
  ChargePtr charge_;
  std::deque<ReceivedJob> unstarted_;
  JobDecoder decoder_{host_.options.memory.sizes.max_source, token_namespace_};
  // The sources of the latest message that had any.
  absl::flat_hash_map<Digest, jobs::SourcePtr> offered_;
  ChargePtr offered_charge_;

  std::deque<Entry> ready_;
  absl::flat_hash_map<uint64_t, Entry> running_;
  absl::flat_hash_map<Digest, std::vector<Parked>> parked_;
  UploadTurns turns_{host_.uploads, host_.options.stall_seconds};
  Outbox outbox_;
};

}  // namespace

std::unique_ptr<Call> NewBatchCall(Host& host) { return std::make_unique<BatchCall>(host); }

}  // namespace foldry::rpc
