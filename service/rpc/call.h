// What all calls share. They run on a completion queue rather than on gRPC's callback API, which
// hands each call from thread to thread.
#pragma once

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/server_context.h>

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "foldry/v1/service.grpc.pb.h"
#include "service/base/clock.h"
#include "service/jobs/admission.h"
#include "service/rpc/event.h"
#include "service/rpc/secrets.h"
#include "service/rpc/server.h"
#include "service/rpc/upload_turns.h"

namespace foldry::rpc {

// Every method takes and returns bytes; see service/base/wire.h.
using RawService =
    v1::CompilerService::WithRawMethod_Compile<v1::CompilerService::WithRawMethod_CompileBatch<
        v1::CompilerService::WithRawMethod_GetStats<v1::CompilerService::Service>>>;

class Call;

// The server as its calls see it. Thread-safe.
class Host {
 public:
  Host(ServerOptions server_options, jobs::Scheduler& job_scheduler, metrics::Metrics& all_metrics);

  // Takes a new call, and has it wait for a client.
  void Listen(std::unique_ptr<Call> call);

  // Registers a call that a client has started, or says why it is refused.
  grpc::Status Admit(const std::shared_ptr<Call>& call);

  // Charges the answer's result to `unsent` for as long as it is kept. Returns false, and changes
  // nothing, if there is no room. A call that has other results to send gets only the first half.
  bool Charge(jobs::Answer& answer, bool has_other_results);

  // For a while after a client has gone without room, others have less time to take a response.
  void NoteShortage();
  double StallSeconds() const;

  std::vector<std::shared_ptr<Call>> OpenCalls() const;
  // Without health checks and reflection.
  size_t CountOpenCalls() const;

  // Returns once every call, open or waiting for a client, has been destroyed.
  void AwaitNoCalls();

  const ServerOptions options;
  jobs::Scheduler& scheduler;
  metrics::Metrics& metrics;
  Secrets secrets;
  // Requests whose jobs have not ended, and large sources that have been asked for.
  jobs::Admission admission;
  UploadRoom uploads;
  // Results that clients have yet to take. gRPC may hold one for longer than the server lives.
  const std::shared_ptr<jobs::Admission> unsent;
  RawService service;
  grpc::AsyncGenericService other_methods;
  std::unique_ptr<grpc::ServerCompletionQueue> queue;
  std::atomic<bool> draining = false;

 private:
  grpc::Status CheckToken(Call& call);

  std::atomic<Clock::time_point> short_until_;
  mutable std::mutex mutex_;
  std::condition_variable call_destroyed_;
  size_t calls_ = 0;
  absl::flat_hash_map<const Call*, std::weak_ptr<Call>> open_;
  absl::flat_hash_map<const Call*, std::weak_ptr<Call>> open_public_;
};

// Pending events and waiting jobs own a call. They come from any thread, so `mutex_` guards all of
// it, and is held in the virtual functions.
class Call : public std::enable_shared_from_this<Call> {
 public:
  explicit Call(Host& host);
  virtual ~Call() = default;

  void Listen();
  void Sweep();

 protected:
  // Asks gRPC for the next call of the method.
  virtual void Request(void* tag) = 0;
  // Another call to wait in this one's place.
  virtual std::unique_ptr<Call> Successor() const = 0;
  // A client has started the call. If `admitted` is an error, the call must end with it.
  virtual void Start(const grpc::Status& admitted) = 0;
  // The client has gone, or its deadline has passed. The call must still be finished.
  virtual void Cancelled() = 0;
  // Time has passed, and the server may be draining.
  virtual void Swept() {}
  // A public call needs no token, and a draining server does not wait for it.
  virtual bool IsPublic() const { return false; }

  // An event whose handler runs with the lock held.
  template <typename Handler>
  Event LockedEvent(Handler handler) {
    return Event([this, handler](bool ok) {
      const std::lock_guard lock(mutex_);
      handler(ok);
    });
  }

  Host& host_;
  std::mutex mutex_;
  grpc::GenericServerContext context_;
  // The namespace that the client's token is tied to, or empty.
  std::string token_namespace_;
  // Set while a response waits for the client to take it.
  std::optional<Clock::time_point> writing_since_;

 private:
  friend class Host;

  void Accepted(bool ok);

  Event accepted_;
  Event done_;
  bool started_ = false;
  bool cancelled_ = false;
};

std::unique_ptr<Call> NewCompileCall(Host& host);
std::unique_ptr<Call> NewBatchCall(Host& host);
std::unique_ptr<Call> NewStatsCall(Host& host);
std::unique_ptr<Call> NewStandardCall(Host& host);

grpc::Status ToGrpc(const absl::Status& status);
absl::Status QueueIsFull(const Host& host);
absl::Status TooMuchIsUnsent(const Host& host);

// What the server spends on a job that waits, beyond the bytes of its request.
inline constexpr uint64_t kBytesPerJob = 512;

}  // namespace foldry::rpc
