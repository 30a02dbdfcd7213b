// Runs jobs on servers: spreads them over the replicas, sends again what a dead one left
// unfinished, and backs off from a busy one.
#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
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
  const RemoteOptions& options_;
  std::vector<Replica> replicas_;
};

}  // namespace foldry::client
