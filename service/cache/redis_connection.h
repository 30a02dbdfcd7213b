// One connection to a Redis server, with TLS or without.
#pragma once

#include <hiredis/hiredis.h>

#include <memory>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "service/base/clock.h"
#include "service/cache/read_budget.h"
#include "service/cache/redis.h"
#include "service/cache/redis_url.h"
#include "service/cache/tls_stream.h"

namespace foldry::cache {

inline absl::string_view TextOf(const redisReply& reply) { return {reply.str, reply.len}; }

// Commands that are sent together.
struct Pipeline {
  std::string bytes;
  size_t commands = 0;

  void Add(absl::Span<const absl::string_view> words);
};

// Takes the reply to each command of a pipeline in turn. The reply is freed when it returns.
using TakeReply = absl::FunctionRef<void(size_t command, const redisReply& reply)>;

// What all the connections of one store have in common.
struct RedisShared {
  RedisUrl url;
  RedisOptions options;
  // Null without TLS.
  TlsContext tls;
  ReadBudget budget;
};

// Not thread-safe. After an error it must be dropped, or a late reply would be taken for another's.
class RedisConnection {
 public:
  // Connects and logs in. `shared` must outlive the connection.
  static absl::StatusOr<std::unique_ptr<RedisConnection>> Open(const RedisAddress& address,
                                                               RedisShared& shared,
                                                               Clock::time_point deadline);

  // UNAVAILABLE if the connection has ended, and OUT_OF_RANGE if there is no room for a value.
  absl::Status Converse(const Pipeline& pipeline, Clock::time_point deadline, TakeReply take);

 private:
  struct Deleter {
    void operator()(redisContext* context) const { redisFree(context); }
    void operator()(redisReader* reader) const { redisReaderFree(reader); }
    void operator()(redisReply* reply) const { freeReplyObject(reply); }
  };
  using Context = std::unique_ptr<redisContext, Deleter>;

  RedisConnection(Context context, RedisShared& shared)
      : context_(std::move(context)), shared_(shared) {}

  absl::Status StartTls(const RedisAddress& address, Clock::time_point deadline);
  absl::Status LogIn(Clock::time_point deadline);
  // These return a count of bytes, which is 0 if the socket is not ready.
  absl::StatusOr<size_t> Send(absl::string_view bytes);
  absl::StatusOr<size_t> Receive(absl::Span<char> buffer);
  void Await(bool room_to_send, Clock::time_point deadline) const;

  const Context context_;
  RedisShared& shared_;
  std::optional<TlsStream> tls_;
};

}  // namespace foldry::cache
