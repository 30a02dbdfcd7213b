// Sends each command to the node that holds its key. A single node is a Cluster that never
// redirects.
#pragma once

#include <chrono>
#include <memory>
#include <mutex>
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

  // `options` must outlive the router.
  RedisRouter(RedisUrl url, const RedisOptions& options);

  struct Outcome {
    // One a command: null where no node answered.
    std::vector<RedisReply> replies;
    uint64_t failed_exchanges = 0;
  };
  // `timeout` is for each exchange with a node.
  Outcome Run(absl::Span<const Command> commands, std::chrono::milliseconds timeout);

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
  };

  std::vector<Delivery> Deliver(absl::Span<const Command> commands,
                                absl::Span<const Delivery> deliveries,
                                std::chrono::milliseconds timeout, Outcome& outcome);
  std::optional<Delivery> Follow(const redisReply& reply, const Delivery& sent);
  void LearnSlots(RedisNode& from);
  Node Route(absl::string_view key) const;
  std::vector<Node> Nodes() const;
  // Needs the mutex.
  Node NodeAt(RedisAddress address, const RedisNode* told_by);

  const RedisUrl url_;
  const RedisOptions& options_;
  mutable std::mutex mutex_;
  std::vector<Node> seeds_;
  // Empty until the first redirection. A node that holds no slot and is no seed is forgotten.
  std::vector<Node> slots_;
  absl::flat_hash_map<std::string, std::weak_ptr<RedisNode>> by_address_;
  std::chrono::steady_clock::time_point next_lesson_;
};

}  // namespace foldry::cache
