// One Redis server: its connections and its circuit breaker.
#pragma once

#include <hiredis/hiredis.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "service/cache/redis.h"
#include "service/cache/redis_url.h"

namespace foldry::cache {

struct RedisDeleter {
  void operator()(redisReply* reply) const { freeReplyObject(reply); }
  void operator()(redisContext* context) const { redisFree(context); }
};
using RedisReply = std::unique_ptr<redisReply, RedisDeleter>;

inline absl::string_view TextOf(const redisReply& reply) { return {reply.str, reply.len}; }

// Commands that are sent together.
struct Pipeline {
  std::string bytes;
  size_t commands = 0;

  void Add(absl::Span<const absl::string_view> words);
};

// Thread-safe.
class RedisNode {
 public:
  // `url` and `options` must outlive the node.
  RedisNode(RedisAddress address, const RedisUrl& url, const RedisOptions& options);

  const RedisAddress& address() const { return address_; }

  // Whether the breaker is open. It closes on the next exchange that succeeds.
  bool IsDown() const { return failures_ >= kFailuresToOpen; }

  // One reply a command, within `timeout` in all. A value over the cap is OUT_OF_RANGE, and is not
  // held against the node.
  absl::StatusOr<std::vector<RedisReply>> Exchange(const Pipeline& pipeline,
                                                   std::chrono::milliseconds timeout);

 private:
  using Connection = std::unique_ptr<redisContext, RedisDeleter>;
  using Deadline = std::chrono::steady_clock::time_point;
  static constexpr int kFailuresToOpen = 2;

  absl::StatusOr<std::vector<RedisReply>> Try(const Pipeline& pipeline, Deadline deadline);
  absl::StatusOr<Connection> Connect(Deadline deadline) const;
  absl::StatusOr<std::vector<RedisReply>> Converse(redisContext& connection,
                                                   const Pipeline& pipeline,
                                                   Deadline deadline) const;

  const RedisAddress address_;
  const RedisUrl& url_;
  const RedisOptions& options_;
  std::atomic<int> failures_ = 0;
  std::mutex mutex_;
  std::vector<Connection> idle_;
};

}  // namespace foldry::cache
