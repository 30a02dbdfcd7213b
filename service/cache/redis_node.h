// One Redis server: its idle connections and its circuit breaker.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "service/cache/redis_connection.h"

namespace foldry::cache {

// Thread-safe.
class RedisNode {
 public:
  // `shared` must outlive the node.
  RedisNode(RedisAddress address, RedisShared& shared)
      : address_(std::move(address)), shared_(shared) {}

  const RedisAddress& address() const { return address_; }

  // Whether the breaker is open. It closes on the next exchange that succeeds.
  bool IsDown() const { return failures_ >= kFailuresToOpen; }

  // Passes on one reply a command, within `timeout` in all. A value over the cap is OUT_OF_RANGE,
  // and is not held against the node.
  absl::Status Exchange(const Pipeline& pipeline, std::chrono::milliseconds timeout,
                        TakeReply take);

  // No connection that is open now is used again, so the host's name is resolved anew.
  void Disconnect();

 private:
  static constexpr int kFailuresToOpen = 2;

  absl::Status Try(const Pipeline& pipeline, Clock::time_point deadline, TakeReply take);

  const RedisAddress address_;
  RedisShared& shared_;
  std::atomic<int> failures_ = 0;
  std::mutex mutex_;
  std::vector<std::unique_ptr<RedisConnection>> idle_;
  uint64_t disconnections_ = 0;
};

}  // namespace foldry::cache
