#include "service/cache/redis_node.h"

#include <string>

#include "core/base/status.h"

namespace foldry::cache {

absl::Status RedisNode::Exchange(const Pipeline& pipeline, std::chrono::milliseconds timeout,
                                 TakeReply take) {
  absl::Status status = Try(pipeline, Clock::now() + timeout, take);
  std::string news;
  if (status.ok()) {
    if (failures_.exchange(0) >= kFailuresToOpen) news = "works again";
  } else if (!absl::IsOutOfRange(status) && !IsDown() && ++failures_ == kFailuresToOpen) {
    news = absl::StrCat("is failing (", status.message(), "); jobs go on without it");
  }
  if (!news.empty() && shared_.options.warn) {
    shared_.options.warn(absl::StrCat("Redis at ", address_.ToString(), " ", news));
  }
  return status;
}

void RedisNode::Disconnect() {
  const std::lock_guard lock(mutex_);
  idle_.clear();
  ++disconnections_;
}

absl::Status RedisNode::Try(const Pipeline& pipeline, Clock::time_point deadline, TakeReply take) {
  std::unique_lock lock(mutex_);
  const uint64_t disconnections = disconnections_;
  std::unique_ptr<RedisConnection> connection;
  if (!idle_.empty()) {
    connection = std::move(idle_.back());
    idle_.pop_back();
  }
  lock.unlock();

  // A pipeline that is sent again must not be answered twice.
  size_t taken = 0;
  const auto take_once = [&](size_t command, const redisReply& reply) {
    if (command == taken) take(taken++, reply);
  };
  absl::Status status = absl::UnavailableError("not connected");
  if (connection != nullptr) {
    status = connection->Converse(pipeline, deadline, take_once);
    if (!status.ok()) {
      // Whatever ended this connection while it was idle has ended the others too.
      const std::lock_guard idle_lock(mutex_);
      idle_.clear();
    }
  }
  if (absl::IsUnavailable(status)) {
    FOLDRY_ASSIGN_OR_RETURN(connection, RedisConnection::Open(address_, shared_, deadline));
    status = connection->Converse(pipeline, deadline, take_once);
  }
  lock.lock();
  if (status.ok() && disconnections == disconnections_) idle_.push_back(std::move(connection));
  return status;
}

}  // namespace foldry::cache
