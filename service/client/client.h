// The C++ client. It runs jobs on servers or, without one, in worker processes of its own.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "foldry/v1/service.pb.h"
#include "service/client/options.h"

namespace foldry::client {

struct Request {
  // The task, the namespace and no_cache. Its id and input stay unset.
  std::shared_ptr<const v1::Job> job;
  // Never null. Give the variants of a module the same pointer, one after another: the module is
  // then hashed, sent and analysed once.
  std::shared_ptr<const std::string> source;
  // For a tool job, whose source is its standard input: the bytes of each of ToolTask.files.
  std::vector<std::shared_ptr<const std::string>> files = {};
};

// The outcome of one job. Its views last until the callback that it was passed to returns.
struct Reply {
  // With the codes of v1::Error.
  absl::Status status;
  v1::Tier tier = v1::TIER_UNSPECIFIED;
  absl::string_view artifact;
  // A serialized v1::Signature, which few callers need parsed.
  absl::string_view signature;
  // The other fields of the serialized v1::Result.
  std::string details;

  // The diagnostics, pass times and tool output.
  v1::Result Details() const;
  // Everything, as one message that owns its bytes.
  v1::Result ToResult() const;
};

struct ReplicaStats {
  std::string address;
  absl::StatusOr<v1::GetStatsResponse> stats;
};

// One thread at a time may use a Client. It connects, and starts workers, only when it must.
class Client {
 public:
  using Load = absl::FunctionRef<absl::StatusOr<Request>(size_t index)>;
  using Done = absl::FunctionRef<void(size_t index, const Reply& reply)>;

  explicit Client(Options options);
  // Waits for the local cache's writes.
  ~Client();

  // Runs jobs 0 to count - 1. `load` is called in order, on this thread and only a bounded way
  // ahead; its error is that job's. `done` is called once a job, in any order, and perhaps from
  // several threads at once. An error that is returned, such as a refused token, ended the whole
  // batch, and the remaining jobs get no call.
  absl::Status Run(size_t count, Load load, Done done);

  // Runs one job, whose `source` is set. The job's own failure is returned as the status too.
  absl::StatusOr<v1::Result> Run(v1::Job job);

  // One element a replica or, without a server, one that describes the local cache.
  absl::StatusOr<std::vector<ReplicaStats>> Stats();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace foldry::client
