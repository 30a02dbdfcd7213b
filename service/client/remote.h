// Runs jobs on servers: spreads them over the replicas, sends again what a dead one left
// unfinished, and backs off from a busy one.
#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "service/base/clock.h"
#include "service/client/feed.h"
#include "service/client/options.h"

namespace foldry::client {

class Replica;

class Remote {
 public:
  // `options` must outlive it.
  explicit Remote(const RemoteOptions& options);
  ~Remote();

  // UNAVAILABLE if no server answers. The jobs without an outcome are then back in the feed.
  absl::Status Run(Feed& feed);

  absl::StatusOr<std::vector<ReplicaStats>> Stats();

 private:
  // Looks the names up, and keeps the connections to the replicas that remain.
  absl::Status Resolve();
  // Looks at most every few seconds. A lookup that fails says nothing about the replicas.
  bool HaveReplicasChanged();

  const RemoteOptions& options_;
  std::vector<Replica> replicas_;
  Clock::time_point resolved_at_;
};

}  // namespace foldry::client
