#include "service/cache/redis_node.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <future>
#include <system_error>
#include <thread>
#include <utility>

#include "absl/strings/match.h"
#include "core/base/status.h"

namespace foldry::cache {
namespace {

// More than any reply's framing, or a Cluster's table of slots, needs in one piece.
constexpr size_t kReplySlackBytes = 1024;

absl::Status NoAnswer() { return absl::DeadlineExceededError("it did not answer in time"); }

}  // namespace

void Pipeline::Add(absl::Span<const absl::string_view> words) {
  absl::StrAppend(&bytes, "*", words.size(), "\r\n");
  for (const absl::string_view word : words) {
    absl::StrAppend(&bytes, "$", word.size(), "\r\n", word, "\r\n");
  }
  ++commands;
}

RedisNode::RedisNode(RedisAddress address, const RedisUrl& url, const RedisOptions& options)
    : address_(std::move(address)), url_(url), options_(options) {}

absl::StatusOr<std::vector<RedisReply>> RedisNode::Exchange(const Pipeline& pipeline,
                                                            std::chrono::milliseconds timeout) {
  auto replies = Try(pipeline, std::chrono::steady_clock::now() + timeout);
  std::string news;
  if (replies.ok()) {
    if (failures_.exchange(0) >= kFailuresToOpen) news = "works again";
  } else if (!absl::IsOutOfRange(replies.status()) && !IsDown() && ++failures_ == kFailuresToOpen) {
    news = absl::StrCat("is failing (", replies.status().message(), "); jobs go on without it");
  }
  if (!news.empty() && options_.warn) {
    options_.warn(absl::StrCat("Redis at ", address_.ToString(), " ", news));
  }
  return replies;
}

absl::StatusOr<std::vector<RedisReply>> RedisNode::Try(const Pipeline& pipeline,
                                                       Deadline deadline) {
  Connection connection;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    connection = std::move(idle_.back());
    idle_.pop_back();
  }
  absl::StatusOr<std::vector<RedisReply>> replies = absl::UnavailableError("not connected");
  if (connection != nullptr) {
    replies = Converse(*connection, pipeline, deadline);
    if (!replies.ok()) {
      // Whatever ended this connection while it was idle has ended the others too.
      const std::lock_guard lock(mutex_);
      idle_.clear();
    }
  }
  if (absl::IsUnavailable(replies.status())) {
    FOLDRY_ASSIGN_OR_RETURN(connection, Connect(deadline));
    replies = Converse(*connection, pipeline, deadline);
  }
  // After a failure the connection is dropped, so that a late reply is never taken for another's.
  if (replies.ok()) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(connection));
  }
  return replies;
}

absl::StatusOr<RedisNode::Connection> RedisNode::Connect(Deadline deadline) const {
  // On a thread that can be left behind, because resolving a name knows no timeout.
  std::packaged_task<Connection()> task([address = address_, wait = options_.timeout.count()] {
    const timeval timeout{.tv_sec = wait / 1000, .tv_usec = wait % 1000 * 1000};
    return Connection(redisConnectWithTimeout(address.host.c_str(), address.port, timeout));
  });
  std::future<Connection> connecting = task.get_future();
  std::thread(std::move(task)).detach();
  if (connecting.wait_until(deadline) != std::future_status::ready) return NoAnswer();
  Connection connection = connecting.get();
  if (connection == nullptr) return absl::UnavailableError("out of memory");
  if (connection->err != 0) return absl::UnavailableError(connection->errstr);
  fcntl(connection->fd, F_SETFD, FD_CLOEXEC);
  redisEnableKeepAlive(connection.get());

  Pipeline login;
  if (!url_.user.empty()) {
    login.Add({"AUTH", url_.user, url_.password});
  } else if (!url_.password.empty()) {
    login.Add({"AUTH", url_.password});
  }
  if (url_.database != 0) login.Add({"SELECT", absl::StrCat(url_.database)});
  FOLDRY_ASSIGN_OR_RETURN(const auto replies, Converse(*connection, login, deadline));
  for (const RedisReply& reply : replies) {
    // Not Redis's own words, which may quote the command and so the password.
    if (reply->type == REDIS_REPLY_ERROR) {
      return absl::PermissionDeniedError("it refused the user, the password or the database");
    }
  }
  return connection;
}

// hiredis parses. It does not send, since it would raise SIGPIPE and time each write on its own.
absl::StatusOr<std::vector<RedisReply>> RedisNode::Converse(redisContext& connection,
                                                            const Pipeline& pipeline,
                                                            Deadline deadline) const {
  std::vector<RedisReply> replies;
  absl::string_view unsent = pipeline.bytes;
  while (replies.size() < pipeline.commands || !unsent.empty()) {
    if (!unsent.empty()) {
      const ssize_t sent =
          send(connection.fd, unsent.data(), unsent.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
      if (sent < 0 && errno != EAGAIN && errno != EINTR) {
        return absl::UnavailableError(std::generic_category().message(errno));
      }
      unsent.remove_prefix(std::max<ssize_t>(sent, 0));
    }
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left.count() <= 0) return NoAnswer();
    pollfd waiting{.fd = connection.fd, .events = POLLIN};
    if (!unsent.empty()) waiting.events |= POLLOUT;
    if (poll(&waiting, 1, static_cast<int>(left.count())) <= 0) continue;
    if ((waiting.revents & ~POLLOUT) == 0) continue;

    if (redisBufferRead(&connection) != REDIS_OK) return absl::UnavailableError(connection.errstr);
    while (replies.size() < pipeline.commands) {
      void* next = nullptr;
      if (redisGetReplyFromReader(&connection, &next) != REDIS_OK) {
        return absl::UnavailableError(connection.errstr);
      }
      if (next == nullptr) break;
      const redisReply& reply = *replies.emplace_back(static_cast<redisReply*>(next));
      if (reply.type == REDIS_REPLY_ERROR && absl::StartsWith(TextOf(reply), "NOAUTH")) {
        return absl::PermissionDeniedError("it wants a password");
      }
    }
    if (connection.reader->len - connection.reader->pos >
        options_.max_value_bytes + kReplySlackBytes) {
      return absl::OutOfRangeError("a value is over the cap");
    }
  }
  return replies;
}

}  // namespace foldry::cache
