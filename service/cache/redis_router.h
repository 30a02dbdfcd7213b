// Sends each command to the node that holds its key. A single node is a Cluster that never
// redirects.
#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "service/cache/redis_node.h"

namespace foldry::cache {

// Thread-safe. No command waits for a node that is down: only Probe tries those.
class RedisRouter {
 public:
  // The words of a command, of which the second is its key.
  using Command = std::vector<absl::string_view>;

  // `shared` must outlive the router.
  explicit RedisRouter(RedisShared& shared);

  // Passes on the reply to each command that a node answers, and returns the number of exchanges
  // that failed. `timeout` is for each exchange with a node.
  uint64_t Run(absl::Span<const Command> commands, std::chrono::milliseconds timeout,
               TakeReply take);

  bool AnyDown() const;
  bool AllDown() const;
  // Tries each node that is down, once.
  void Probe();

 private:
  using Node = std::shared_ptr<RedisNode>;
  struct Delivery {
    size_t command;
    Node node;
    // The slot is on its way to this node, which serves it only when asked expressly.
    bool asking = false;
    // A replica has refused it once.
    bool met_replica = false;
  };

  absl::Status Deliver(absl::Span<const Command> commands, absl::Span<const Delivery> deliveries,
                       std::chrono::milliseconds timeout, TakeReply take,
                       std::vector<Delivery>& redirected);
  std::optional<Delivery> Follow(const redisReply& reply, const Delivery& sent,
                                 absl::string_view key);
  void Demote(const Node& replica);
  bool LearnSlots(RedisNode& from);
  Node Route(absl::string_view key) const;
  std::vector<Node> Nodes() const;
  // Needs the mutex.
  Node NodeAt(RedisAddress address, const RedisNode* told_by);

  RedisShared& shared_;
  mutable std::mutex mutex_;
  std::vector<Node> seeds_;
  // Empty until the first redirection. A node that holds no slot and is no seed is forgotten.
  std::vector<Node> slots_;
  absl::flat_hash_map<std::string, std::weak_ptr<RedisNode>> by_address_;
  std::chrono::steady_clock::time_point next_lesson_;
};

}  // namespace foldry::cache
