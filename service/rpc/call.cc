#include "service/rpc/call.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "service/base/log.h"
#include "service/base/wire.h"

namespace foldry::rpc {

Host::Host(ServerOptions server_options, jobs::Scheduler& job_scheduler,
           metrics::Metrics& all_metrics)
    : options(std::move(server_options)),
      scheduler(job_scheduler),
      metrics(all_metrics),
      admission(options.queue_bytes),
      tokens_(options.tokens) {}

void Host::Listen(std::unique_ptr<Call> call) {
  {
    const std::lock_guard lock(mutex_);
    ++calls_;
  }
  const auto destroy = [this](Call* ended) {
    std::unique_lock lock(mutex_);
    open_.erase(ended);
    lock.unlock();
    delete ended;
    lock.lock();
    if (--calls_ == 0) call_destroyed_.notify_all();
  };
  std::shared_ptr<Call>(call.release(), destroy)->Listen();
}

grpc::Status Host::Admit(const std::shared_ptr<Call>& call, const grpc::ServerContext& context) {
  absl::string_view authorization;
  if (!options.tokens.empty()) {
    const auto& metadata = context.client_metadata();
    if (const auto found = metadata.find("authorization"); found != metadata.end()) {
      authorization = {found->second.data(), found->second.size()};
    }
  }
  if (!tokens_.Accepts(authorization)) {
    metrics.Add(metrics::Counter::kCallsUnauthenticated);
    log::Write(log::Level::kWarning, "unauthenticated", {{"peer", context.peer()}});
    return {grpc::StatusCode::UNAUTHENTICATED,
            authorization.empty() ? "the server wants a token" : "the server refused the token"};
  }
  const std::lock_guard lock(mutex_);
  if (draining) return {grpc::StatusCode::UNAVAILABLE, "the server is stopping"};
  if (open_.size() >= options.max_calls) {
    metrics.Add(metrics::Counter::kCallsOverloaded);
    return {grpc::StatusCode::RESOURCE_EXHAUSTED,
            absl::StrCat("the server is at its limit of ", options.max_calls,
                         " calls (--max-calls); try again soon")};
  }
  open_.emplace(call.get(), call);
  return grpc::Status::OK;
}

std::vector<std::shared_ptr<Call>> Host::OpenCalls() const {
  std::vector<std::shared_ptr<Call>> calls;
  const std::lock_guard lock(mutex_);
  for (const auto& entry : open_) {
    if (std::shared_ptr<Call> call = entry.second.lock()) calls.push_back(std::move(call));
  }
  return calls;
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
    Start(host_.Admit(shared_from_this(), context_));
    if (cancelled_) Cancelled();
  }
  // After the answer, which need not wait for it.
  host_.Listen(Successor());
}

void Call::Sweep() {
  const std::lock_guard lock(mutex_);
  if (writing_since_ && SecondsSince(*writing_since_) > host_.options.stall_seconds) {
    writing_since_.reset();
    host_.metrics.Add(metrics::Counter::kCallsStalled);
    log::Write(log::Level::kWarning, "client_stalled", {{"peer", context_.peer()}});
    context_.TryCancel();
  } else if (host_.draining) {
    Draining();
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

}  // namespace foldry::rpc
