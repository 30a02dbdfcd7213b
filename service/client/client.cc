#include "service/client/client.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "service/base/resources.h"
#include "service/client/feed.h"
#include "service/client/local.h"
#include "service/client/remote.h"

namespace foldry::client {
namespace {

constexpr size_t kJobsWorthCouriers = 64;
constexpr size_t kMostCouriers = 4;

}  // namespace

v1::Result Reply::Details() const {
  v1::Result result;
  result.ParseFromString(details);
  return result;
}

v1::Result Reply::ToResult() const {
  v1::Result result = Details();
  result.set_tier(tier);
  result.set_artifact(artifact.data(), artifact.size());
  if (!signature.empty()) {
    result.mutable_signature()->ParseFromArray(signature.data(),
                                               static_cast<int>(signature.size()));
  }
  if (!status.ok()) {
    result.mutable_error()->set_code(status.raw_code());
    result.mutable_error()->set_message(std::string{status.message()});
  }
  return result;
}

struct Client::State {
  explicit State(Options given) : options(std::move(given)) {}

  Local& EnsureLocal() { return local ? *local : local.emplace(options); }

  const Options options;
  Remote remote{options.remote};
  std::optional<Local> local;
  bool has_warned = false;
};

Client::Client(Options options) : state_(std::make_unique<State>(std::move(options))) {}
Client::~Client() = default;

absl::Status Client::Run(size_t count, Load load, Done done) {
  const Options& options = state_->options;
  // On a small machine they would only take the processor from this thread.
  size_t couriers = 0;
  if (count >= kJobsWorthCouriers) {
    couriers = (options.local.workers != 0 ? options.local.workers : AvailableCores()) / 4;
  }
  Feed feed(count, load, done, nullptr, std::min(couriers, kMostCouriers));
  if (!options.remote.server.empty()) {
    absl::Status status = state_->remote.Run(feed);
    if (!absl::IsUnavailable(status)) return status;
    const std::string cause =
        absl::StrCat("no server answers at ", options.remote.server, " (", status.message(), ")");
    if (!options.remote.fallback) return absl::UnavailableError(cause);
    if (!std::exchange(state_->has_warned, true) && options.warn) {
      options.warn(cause + "; compiling locally");
    }
  }
  return state_->EnsureLocal().Run(feed);
}

absl::StatusOr<v1::Result> Client::Run(v1::Job job) {
  Request request;
  request.source = std::make_shared<const std::string>(std::move(*job.mutable_source()));
  job.clear_input();
  job.clear_id();
  request.job = std::make_shared<const v1::Job>(std::move(job));
  absl::StatusOr<v1::Result> result;
  FOLDRY_RETURN_IF_ERROR(Run(
      1, [&](size_t) { return absl::StatusOr<Request>(request); },
      [&](size_t, const Reply& reply) {
        result = reply.status.ok() ? absl::StatusOr<v1::Result>(reply.ToResult()) : reply.status;
      }));
  return result;
}

absl::StatusOr<std::vector<ReplicaStats>> Client::Stats() {
  if (!state_->options.remote.server.empty()) return state_->remote.Stats();
  return std::vector<ReplicaStats>{{"local", state_->EnsureLocal().Stats()}};
}

}  // namespace foldry::client
