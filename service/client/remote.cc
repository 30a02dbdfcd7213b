#include "service/client/remote.h"

#include <grpcpp/generic/generic_stub.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <random>
#include <thread>
#include <utility>

#include "absl/debugging/leak_check.h"
#include "absl/strings/match.h"
#include "core/base/status.h"
#include "service/base/clock.h"
#include "service/client/replica.h"
#include "service/client/stream.h"

namespace foldry::client {
namespace {

// What may be in flight: enough to keep a large server busy across a slow network.
constexpr size_t kMaxJobsInFlight = 1024;
constexpr size_t kMaxBytesInFlight = size_t{32} << 20;
// Past this share for each replica, and this many jobs, more would only wait: sources would then
// leave the processor's cache between their hash and their upload, and take new pages.
constexpr size_t kAmpleBytes = size_t{2} << 20;
constexpr size_t kAmpleJobs = 128;
// Jobs loaded between two looks at the network.
constexpr size_t kJobsPerTurn = 16;
// This many variants of a source go to one replica before the next takes over.
constexpr size_t kVariantsPerReplica = 256;

constexpr double kFirstPauseSeconds = 0.02;
constexpr double kLongestPauseSeconds = 2;
// How long servers may refuse every job before they count as not answering.
constexpr double kOverloadSeconds = 60;
constexpr int kMaxJobFaults = 3;
// A replica that failed is left alone this long, while others answer.
constexpr double kRestSeconds = 10;
// A name is looked up this often while there are jobs, so that new replicas get their share.
constexpr double kResolveSeconds = 5;
constexpr std::chrono::milliseconds kCancelCheckPeriod(200);

std::chrono::system_clock::time_point GrpcDeadline(Clock::duration from_now) {
  return std::chrono::system_clock::now() + from_now;
}

// Works through a feed until it is empty, or until no replica of this list answers.
class Attempt {
 public:
  Attempt(std::vector<Replica>& replicas, Feed& feed) : feed_(feed) {
    for (Replica& replica : replicas) lanes_.push_back({&replica});
  }

  ~Attempt() { EndStreams(); }

  // If it fails, the unfinished jobs go back to the feed when this is destroyed. Once the list
  // `is_stale`, it only finishes the jobs in flight.
  absl::Status Run(absl::FunctionRef<bool()> is_stale) {
    bool is_last_round = false;
    const auto is_done = [&] { return (is_last_round || feed_.empty()) && JobsInFlight() == 0; };
    while (failure_.ok() && !is_done()) {
      is_last_round = is_last_round || (!feed_.empty() && is_stale());
      const bool has_room = !is_last_round && Fill();
      for (const Lane& lane : lanes_) {
        if (lane.stream != nullptr) lane.stream->Flush();
      }
      if (!failure_.ok() || is_done()) break;
      Poll(has_room);
      feed_.couriers().Flush();
      if (feed_.is_cancelled()) failure_ = absl::CancelledError("nobody waits for the job");
      for (Lane& lane : lanes_) {
        if (lane.stream != nullptr && lane.stream->has_ended()) Retire(lane);
      }
    }
    return failure_;
  }

  bool made_progress() const { return made_progress_; }

 private:
  struct Lane {
    Replica* replica;
    std::unique_ptr<Stream> stream;
    // Calls in a row that broke without a result.
    int failures = 0;
    Clock::time_point resting_until;
  };

  size_t JobsInFlight() const {
    size_t jobs = 0;
    for (const Lane& lane : lanes_) jobs += lane.stream ? lane.stream->unfinished_jobs() : 0;
    return jobs;
  }

  bool HasRoom() const {
    size_t bytes = 0;
    for (const Lane& lane : lanes_) bytes += lane.stream ? lane.stream->unfinished_bytes() : 0;
    const size_t jobs = JobsInFlight();
    if (bytes >= kAmpleBytes * lanes_.size() && jobs >= kAmpleJobs * lanes_.size()) return false;
    return jobs < window_ && bytes < kMaxBytesInFlight && Clock::now() >= resume_at_;
  }

  // Returns whether more jobs could follow at once.
  bool Fill() {
    for (size_t i = 0; i < kJobsPerTurn; ++i) {
      if (!HasRoom()) return false;
      std::optional<Item> item = feed_.Next();
      if (!item) return false;
      Lane* lane = Route(*item);
      if (lane == nullptr) {
        feed_.Return(*std::move(item));
        failure_ = absl::UnavailableError(last_error_);
        return false;
      }
      if (lane->stream == nullptr) {
        lane->stream = std::make_unique<Stream>(*lane->replica, queue_,
                                                std::bind_front(&Attempt::Replied, this));
      }
      lane->stream->Add(*std::move(item));
    }
    return true;
  }

  // By the source's digest, so that every client asks the replica that has it in memory.
  Lane* Route(Item& item) {
    if (Lane& only = lanes_.front();
        lanes_.size() == 1 && only.stream != nullptr && only.stream->PrefersSourceOf(item)) {
      return &only;
    }
    uint64_t first = 0;
    std::memcpy(&first, feed_.Hash(item).data(), sizeof first);
    first += item.variant / kVariantsPerReplica + item.faults;
    const Clock::time_point now = Clock::now();
    if (Lane& home = lanes_[first % lanes_.size()]; now >= home.resting_until) return &home;
    std::vector<Lane*> others;
    for (Lane& lane : lanes_) {
      if (now >= lane.resting_until) others.push_back(&lane);
    }
    // If all failed at their latest try, waiting for their rests to end would go round for ever.
    if (std::all_of(others.begin(), others.end(), [](Lane* lane) { return lane->failures > 1; })) {
      return nullptr;
    }
    return others[first / lanes_.size() % others.size()];
  }

  void Poll(bool has_room) {
    void* tag = nullptr;
    bool ok = false;
    const Clock::duration pause = resume_at_ - Clock::now();
    if (has_room || pause.count() > 0 || JobsInFlight() == 0) {
      const auto deadline = GrpcDeadline(std::max(pause, Clock::duration::zero()));
      if (queue_.AsyncNext(&tag, &ok, deadline) != grpc::CompletionQueue::GOT_EVENT) return;
    } else if (!feed_.can_be_cancelled()) {
      queue_.Next(&tag, &ok);
    } else if (queue_.AsyncNext(&tag, &ok, GrpcDeadline(kCancelCheckPeriod)) !=
               grpc::CompletionQueue::GOT_EVENT) {
      return;
    }
    rpc::Event::Fire(tag, ok);
  }

  void Replied(Item item, Reply reply, std::shared_ptr<const void> backing) {
    if (absl::IsResourceExhausted(reply.status) ||
        (absl::IsUnavailable(reply.status) && ++item.faults < kMaxJobFaults)) {
      feed_.Return(std::move(item));
      BackOff(reply.status);
      return;
    }
    if (absl::IsUnavailable(reply.status)) {
      feed_.Return(std::move(item));
      failure_ = reply.status;
      return;
    }
    made_progress_ = true;
    refused_since_.reset();
    pause_seconds_ = kFirstPauseSeconds;
    window_ = std::min(window_ + 1, kMaxJobsInFlight);
    feed_.couriers().Add(item.index, std::move(reply), std::move(backing));
  }

  // Halves what is in flight and pauses, longer each time, once for a burst of refusals.
  void BackOff(const absl::Status& cause) {
    const Clock::time_point now = Clock::now();
    if (now < resume_at_) return;
    if (!refused_since_) refused_since_ = now;
    if (SecondsSince(*refused_since_) > kOverloadSeconds) {
      failure_ = absl::UnavailableError(cause.message());
    }
    window_ = std::max<size_t>(1, std::min(window_, JobsInFlight()) / 2);
    std::random_device random;
    resume_at_ =
        now + FromSeconds(pause_seconds_ * std::uniform_real_distribution(0.5, 1.5)(random));
    pause_seconds_ = std::min(2 * pause_seconds_, kLongestPauseSeconds);
  }

  void Retire(Lane& lane) {
    const absl::Status status = lane.stream->status();
    const std::string described = absl::StrCat(lane.replica->address(), ": ", status.message());
    if (lane.stream->had_results()) lane.failures = 0;
    switch (status.code()) {
      case absl::StatusCode::kResourceExhausted:
        BackOff(status);
        break;
      case absl::StatusCode::kOutOfRange:
        // The call has had all the jobs that one may have. A new one takes the rest, and starts
        // with fewer if even the first message had too many.
        if (lane.stream->had_results()) break;
        window_ = lane.stream->unfinished_jobs() / 2;
        if (window_ == 0) failure_ = {status.code(), described};
        break;
      case absl::StatusCode::kUnauthenticated:
        failure_ = {status.code(), described + "; see --token-file"};
        break;
      case absl::StatusCode::kPermissionDenied:
      case absl::StatusCode::kInvalidArgument:
        failure_ = {status.code(), described};
        break;
      default:
        // A server that is short of memory, or that retires an old connection, is still there.
        if (absl::StrContains(status.message(), "GOAWAY")) {
          lane.replica->Disconnect();
          BackOff(status);
          break;
        }
        // A connection that worked gets a second try, and one that never did gets none.
        lane.failures += lane.stream->was_connected() ? 1 : 2;
        if (lane.failures > 1) lane.resting_until = Clock::now() + FromSeconds(kRestSeconds);
        lane.replica->Disconnect();
        last_error_ = lanes_.size() == 1 ? std::string{status.message()} : described;
        // What each side does when the other does or does not speak TLS.
        if (!lane.stream->was_connected() &&
            (absl::StrContains(status.message(), "Socket closed") ||
             absl::StrContains(status.message(), "andshake"))) {
          last_error_ += "; check that the --tls flags match the server's";
        }
    }
    Drop(lane);
  }

  void Drop(Lane& lane) {
    for (Item& item : lane.stream->TakeUnfinished()) feed_.Return(std::move(item));
    lane.stream = nullptr;
  }

  // Cancelling needs no answer from the server, as a polite close would.
  void EndStreams() {
    for (const Lane& lane : lanes_) {
      if (lane.stream != nullptr) lane.stream->Cancel();
    }
    void* tag = nullptr;
    bool ok = false;
    for (Lane& lane : lanes_) {
      if (lane.stream == nullptr) continue;
      while (!lane.stream->has_ended() && queue_.Next(&tag, &ok)) rpc::Event::Fire(tag, ok);
      Drop(lane);
    }
  }

  Feed& feed_;
  grpc::CompletionQueue queue_;
  std::vector<Lane> lanes_;
  absl::Status failure_;
  std::string last_error_;
  bool made_progress_ = false;

  size_t window_ = kMaxJobsInFlight;
  double pause_seconds_ = kFirstPauseSeconds;
  Clock::time_point resume_at_;
  std::optional<Clock::time_point> refused_since_;
};

absl::StatusOr<v1::GetStatsResponse> StatsOf(Replica& replica, double timeout_seconds) {
  grpc::ClientContext context;
  replica.Prepare(context);
  context.set_deadline(GrpcDeadline(FromSeconds(timeout_seconds)));
  grpc::CompletionQueue queue;
  const grpc::Slice empty;
  const auto call = grpc::GenericStub(replica.channel())
                        .PrepareUnaryCall(&context, "/foldry.v1.CompilerService/GetStats",
                                          grpc::ByteBuffer(&empty, 1), &queue);
  grpc::ByteBuffer response;
  grpc::Status status;
  call->StartCall();
  call->Finish(&response, &status, &status);
  void* tag = nullptr;
  bool ok = false;
  queue.Next(&tag, &ok);
  FOLDRY_RETURN_IF_ERROR(FromGrpc(status));
  v1::GetStatsResponse stats;
  if (!stats.ParseFromString(std::string(rpc::BytesOf(rpc::Flatten(response))))) {
    return absl::UnavailableError("the server sent a message that makes no sense");
  }
  return stats;
}

}  // namespace

Remote::Remote(const RemoteOptions& options) : options_(options) {}
Remote::~Remote() = default;

absl::Status Remote::Resolve() {
  resolved_at_ = Clock::now();
  FOLDRY_ASSIGN_OR_RETURN(std::vector<Replica> found, Replica::ResolveAll(options_));
  for (Replica& replica : found) {
    const auto known = std::find(replicas_.begin(), replicas_.end(), replica);
    if (known != replicas_.end()) replica = *known;
  }
  replicas_ = std::move(found);
  return absl::OkStatus();
}

bool Remote::HaveReplicasChanged() {
  if (SecondsSince(resolved_at_) < kResolveSeconds) return false;
  const auto found = Replica::ResolveAll(options_);
  resolved_at_ = Clock::now();
  return found.ok() && *found != replicas_;
}

absl::Status Remote::Run(Feed& feed) {
  double patience = options_.wait_seconds;
  bool has_looked_again = false;
  Clock::time_point last_progress = Clock::now();
  for (double pause = kFirstPauseSeconds;; pause = std::min(2 * pause, 0.5)) {
    absl::Status status = replicas_.empty() ? Resolve() : absl::OkStatus();
    bool made_progress = false;
    if (status.ok()) {
      auto attempt = std::make_unique<Attempt>(replicas_, feed);
      status = attempt->Run([this] { return HaveReplicasChanged(); });
      made_progress = attempt->made_progress();
      // Its calls keep their channels open too.
      if (status.ok() && feed.empty() && options_.leave_open) absl::IgnoreLeak(attempt.release());
    }
    if (status.ok() ? feed.empty() : !absl::IsUnavailable(status)) return status;
    if (made_progress) {
      last_progress = Clock::now();
      pause = kFirstPauseSeconds;
      // With nothing to fall back on, a server that was there is given time to restart.
      if (!options_.fallback) patience = std::max(patience, options_.timeout_seconds);
    }
    if (status.ok()) {
      Resolve().IgnoreError();
      continue;
    }
    // The name may have other addresses by now: in a rolling restart, each replica gets a new one.
    const std::vector<Replica> failed = std::exchange(replicas_, {});
    if (feed.is_cancelled()) return status;
    if (!failed.empty() && (made_progress || !std::exchange(has_looked_again, true)) &&
        Resolve().ok() && replicas_ != failed) {
      continue;
    }
    replicas_.clear();
    if (SecondsSince(last_progress) >= patience) return status;
    std::this_thread::sleep_for(FromSeconds(pause));
  }
}

absl::StatusOr<std::vector<ReplicaStats>> Remote::Stats() {
  FOLDRY_ASSIGN_OR_RETURN(std::vector<Replica> replicas, Replica::ResolveAll(options_));
  std::vector<ReplicaStats> all;
  all.reserve(replicas.size());
  for (Replica& replica : replicas) {
    all.push_back({replica.address(), StatsOf(replica, options_.timeout_seconds)});
  }
  return all;
}

}  // namespace foldry::client
