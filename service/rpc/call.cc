#include "service/rpc/call.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "service/base/log.h"
#include "service/base/wire.h"
#include "service/rpc/outbox.h"

namespace foldry::rpc {
namespace {

// How long a client may leave a response untaken while others lack room.
constexpr double kStallSecondsWhenShort = 5;

}  // namespace

Host::Host(ServerOptions server_options, jobs::Scheduler& job_scheduler,
           metrics::Metrics& all_metrics)
    : options(std::move(server_options)),
      scheduler(job_scheduler),
      metrics(all_metrics),
      secrets(options.secrets),
      admission(options.memory.sizes.queue),
      uploads(options.memory.uploads, admission),
      unsent(std::make_shared<jobs::Admission>(options.memory.sizes.unsent)) {}

void Host::Listen(std::unique_ptr<Call> call) {
  {
    const std::lock_guard lock(mutex_);
    ++calls_;
  }
  const auto destroy = [this](Call* ended) {
    std::unique_lock lock(mutex_);
    open_.erase(ended);
    open_public_.erase(ended);
    lock.unlock();
    delete ended;
    lock.lock();
    if (--calls_ == 0) call_destroyed_.notify_all();
  };
  std::shared_ptr<Call>(call.release(), destroy)->Listen();
}

grpc::Status Host::CheckToken(Call& call) {
  const std::shared_ptr<const Tokens> tokens = secrets.tokens();
  if (tokens == nullptr) return grpc::Status::OK;
  absl::string_view authorization;
  const auto& metadata = call.context_.client_metadata();
  if (const auto found = metadata.find("authorization"); found != metadata.end()) {
    authorization = {found->second.data(), found->second.size()};
  }
  if (std::optional<std::string> tied_to = tokens->Admit(authorization)) {
    call.token_namespace_ = *std::move(tied_to);
    return grpc::Status::OK;
  }
  metrics.Add(metrics::Counter::kCallsUnauthenticated);
  log::Write(log::Level::kWarning, "unauthenticated", {{"peer", call.context_.peer()}});
  return {grpc::StatusCode::UNAUTHENTICATED,
          authorization.empty() ? "the server wants a token" : "the server refused the token"};
}

grpc::Status Host::Admit(const std::shared_ptr<Call>& call) {
  const bool is_public = call->IsPublic();
  if (grpc::Status token = is_public ? grpc::Status::OK : CheckToken(*call); !token.ok()) {
    return token;
  }
  const std::lock_guard lock(mutex_);
  if (draining && !is_public) return {grpc::StatusCode::UNAVAILABLE, "the server is stopping"};
  auto& open = is_public ? open_public_ : open_;
  if (open.size() >= (is_public ? std::max(options.max_calls, 64U) : options.max_calls)) {
    metrics.Add(metrics::Counter::kCallsOverloaded);
    return {grpc::StatusCode::RESOURCE_EXHAUSTED,
            absl::StrCat("the server is at its limit of ", options.max_calls,
                         " calls (--max-calls); try again soon")};
  }
  open.emplace(call.get(), call);
  return grpc::Status::OK;
}

bool Host::Charge(jobs::Answer& answer, bool has_other_results) {
  if (!answer.status.ok()) return true;
  struct Charged {
    std::shared_ptr<jobs::Admission> account;
    jobs::Admission::Grant grant;
    cache::Value result;
  };
  // The budget has room for one large result past the limit. Small ones may use what it leaves.
  const uint64_t size = answer.result->size();
  const uint64_t ceiling =
      unsent->limit() + (size <= kMessageBytes ? options.memory.sizes.max_source : 0);
  jobs::Admission::Grant grant =
      unsent->AdmitBelow(ceiling / (has_other_results ? 2 : 1), size + kBytesPerJob);
  if (!grant) {
    if (!has_other_results) NoteShortage();
    return false;
  }
  const auto charged =
      std::make_shared<Charged>(Charged{unsent, std::move(grant), std::move(answer.result)});
  answer.result = {charged, charged->result.get()};
  return true;
}

void Host::NoteShortage() { short_until_ = Clock::now() + FromSeconds(kStallSecondsWhenShort); }

double Host::StallSeconds() const {
  const bool is_short = Clock::now() < short_until_.load();
  return is_short ? std::min(options.stall_seconds, kStallSecondsWhenShort) : options.stall_seconds;
}

std::vector<std::shared_ptr<Call>> Host::OpenCalls() const {
  std::vector<std::shared_ptr<Call>> calls;
  const std::lock_guard lock(mutex_);
  for (const auto* open : {&open_, &open_public_}) {
    for (const auto& entry : *open) {
      if (std::shared_ptr<Call> call = entry.second.lock()) calls.push_back(std::move(call));
    }
  }
  return calls;
}

size_t Host::CountOpenCalls() const {
  const std::lock_guard lock(mutex_);
  return open_.size();
}

void Host::AwaitNoCalls() {
  std::unique_lock lock(mutex_);
  call_destroyed_.wait(lock, [&] { return calls_ == 0; });
}

Call::Call(Host& host)
    : host_(host), accepted_([this](bool ok) { Accepted(ok); }), done_(LockedEvent([this](bool) {
        cancelled_ = context_.IsCancelled();
        if (cancelled_ && started_) Cancelled();
      })) {}

void Call::Listen() {
  const std::lock_guard lock(mutex_);
  context_.AsyncNotifyWhenDone(done_.Arm(shared_from_this()));
  Request(accepted_.Arm(shared_from_this()));
}

void Call::Accepted(bool ok) {
  {
    const std::lock_guard lock(mutex_);
    if (!ok) {
      // The server has shut down, and gRPC never reports the end of a call that did not start.
      done_.Disarm();
      return;
    }
    started_ = true;
    Start(host_.Admit(shared_from_this()));
    if (cancelled_) Cancelled();
  }
  // After the answer, which need not wait for it.
  host_.Listen(Successor());
}

void Call::Sweep() {
  const std::lock_guard lock(mutex_);
  if (writing_since_ && SecondsSince(*writing_since_) > host_.StallSeconds()) {
    writing_since_.reset();
    host_.metrics.Add(metrics::Counter::kCallsStalled);
    log::Write(log::Level::kWarning, "client_stalled", {{"peer", context_.peer()}});
    context_.TryCancel();
  } else {
    Swept();
  }
}

grpc::Status ToGrpc(const absl::Status& status) {
  // The message travels in a header, escaped to thrice its size at worst; clients take 8 kB.
  return {static_cast<grpc::StatusCode>(status.raw_code()),
          wire::ValidText(status.message(), 2000)};
}

absl::Status QueueIsFull(const Host& host) {
  return absl::ResourceExhaustedError(
      absl::StrCat("the server's queue of ", host.admission.limit(),
                   " bytes (--queue-size) is full; try again soon"));
}

absl::Status TooMuchIsUnsent(const Host& host) {
  return absl::ResourceExhaustedError(
      absl::StrCat("the server holds ", host.unsent->limit(),
                   " bytes of results that other clients have not taken; try again soon"));
}

}  // namespace foldry::rpc
