#include "service/cache/redis_connection.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <future>
#include <system_error>
#include <thread>
#include <utility>

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "service/cache/secret_file.h"

namespace foldry::cache {
namespace {

constexpr size_t kReceiveBytes = size_t{64} << 10;
// A longer reply needs a share of the budget. A Cluster's table of slots is shorter.
constexpr size_t kShortReplyBytes = size_t{512} << 10;

absl::Status NoAnswer() { return absl::DeadlineExceededError("it did not answer in time"); }

absl::StatusOr<size_t> CountOf(ssize_t result) {
  if (result >= 0) return static_cast<size_t>(result);
  if (errno == EAGAIN || errno == EINTR) return size_t{0};
  return absl::UnavailableError(std::generic_category().message(errno));
}

}  // namespace

void Pipeline::Add(absl::Span<const absl::string_view> words) {
  absl::StrAppend(&bytes, "*", words.size(), "\r\n");
  for (const absl::string_view word : words) {
    absl::StrAppend(&bytes, "$", word.size(), "\r\n", word, "\r\n");
  }
  ++commands;
}

absl::StatusOr<std::unique_ptr<RedisConnection>> RedisConnection::Open(const RedisAddress& address,
                                                                       RedisShared& shared,
                                                                       Clock::time_point deadline) {
  // On a thread that can be left behind, because resolving a name knows no timeout.
  std::packaged_task<Context()> task([address, wait = shared.options.timeout.count()] {
    const timeval timeout{.tv_sec = wait / 1000, .tv_usec = wait % 1000 * 1000};
    return Context(redisConnectWithTimeout(address.host.c_str(), address.port, timeout));
  });
  std::future<Context> connecting = task.get_future();
  std::thread(std::move(task)).detach();
  if (connecting.wait_until(deadline) != std::future_status::ready) return NoAnswer();
  Context context = connecting.get();
  if (context == nullptr) return absl::UnavailableError("out of memory");
  if (context->err != 0) return absl::UnavailableError(context->errstr);
  fcntl(context->fd, F_SETFD, FD_CLOEXEC);
  fcntl(context->fd, F_SETFL, O_NONBLOCK);
  redisEnableKeepAlive(context.get());

  std::unique_ptr<RedisConnection> connection(new RedisConnection(std::move(context), shared));
  if (shared.tls != nullptr) FOLDRY_RETURN_IF_ERROR(connection->StartTls(address, deadline));
  FOLDRY_RETURN_IF_ERROR(connection->LogIn(deadline));
  return connection;
}

absl::Status RedisConnection::StartTls(const RedisAddress& address, Clock::time_point deadline) {
  // A managed Cluster redirects to bare addresses, whose certificate has the name in the URL.
  std::vector<std::string> hosts = {address.host};
  for (const RedisAddress& seed : shared_.url.seeds) hosts.push_back(seed.host);
  TlsStream& tls = tls_.emplace(shared_.tls, context_->fd, std::move(hosts));
  while (Clock::now() < deadline) {
    FOLDRY_ASSIGN_OR_RETURN(const bool is_done, tls.Handshake());
    if (is_done) return absl::OkStatus();
    Await(/*room_to_send=*/false, deadline);
  }
  return absl::DeadlineExceededError("it did not answer in time, or does not speak TLS");
}

absl::Status RedisConnection::LogIn(Clock::time_point deadline) {
  const RedisUrl& url = shared_.url;
  const std::string password = LatestSecret(url.password_file, url.password);
  Pipeline login;
  if (!url.user.empty()) {
    login.Add({"AUTH", url.user, password});
  } else if (!password.empty()) {
    login.Add({"AUTH", password});
  }
  if (url.database != 0) login.Add({"SELECT", absl::StrCat(url.database)});
  bool is_refused = false;
  FOLDRY_RETURN_IF_ERROR(Converse(login, deadline, [&](size_t, const redisReply& reply) {
    is_refused |= reply.type == REDIS_REPLY_ERROR;
  }));
  if (!is_refused) return absl::OkStatus();
  // Not Redis's own words, which may quote the command and so the password.
  return absl::PermissionDeniedError("it refused the user, the password or the database");
}

// hiredis parses. It does not send, since it has no TLS in Debian 12, would raise SIGPIPE, and
// would time each write on its own.
absl::Status RedisConnection::Converse(const Pipeline& pipeline, Clock::time_point deadline,
                                       TakeReply take) {
  const uint64_t largest = shared_.options.max_value_bytes;
  ReadBudget::Share share(shared_.budget);
  // A reader that was kept would keep its buffer.
  const std::unique_ptr<redisReader, Deleter> reader(redisReaderCreate());
  std::array<char, kReceiveBytes> buffer;  // NOLINT(*-member-init)
  absl::string_view unsent = pipeline.bytes;
  // Since the last whole reply.
  uint64_t buffered = 0;
  for (size_t replies = 0; replies < pipeline.commands || !unsent.empty();) {
    if (Clock::now() >= deadline) return NoAnswer();
    FOLDRY_ASSIGN_OR_RETURN(const size_t sent, Send(unsent));
    unsent.remove_prefix(sent);
    FOLDRY_ASSIGN_OR_RETURN(const size_t received, Receive(absl::MakeSpan(buffer)));
    if (sent == 0 && received == 0) Await(!unsent.empty(), deadline);
    redisReaderFeed(reader.get(), buffer.data(), received);
    buffered += received;
    for (; replies < pipeline.commands; ++replies) {
      void* next = nullptr;
      if (redisReaderGetReply(reader.get(), &next) != REDIS_OK) {
        return absl::UnavailableError(redisReaderGetError(reader.get()));
      }
      if (next == nullptr) break;
      const std::unique_ptr<redisReply, Deleter> reply(static_cast<redisReply*>(next));
      if (reply->type == REDIS_REPLY_ERROR && absl::StartsWith(TextOf(*reply), "NOAUTH")) {
        return absl::PermissionDeniedError("it wants a password");
      }
      take(replies, *reply);
      buffered = 0;
    }
    // A value is in the reader's buffer, and then in its reply as well.
    if (buffered > kShortReplyBytes &&
        (buffered > largest + kReceiveBytes || !share.Take(2 * largest, deadline))) {
      return absl::OutOfRangeError("there is no room for a value");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<size_t> RedisConnection::Send(absl::string_view bytes) {
  if (bytes.empty()) return size_t{0};
  if (tls_) return tls_->Send(bytes);
  return CountOf(send(context_->fd, bytes.data(), bytes.size(), MSG_NOSIGNAL));
}

absl::StatusOr<size_t> RedisConnection::Receive(absl::Span<char> buffer) {
  if (tls_) return tls_->Receive(buffer);
  const ssize_t received = recv(context_->fd, buffer.data(), buffer.size(), 0);
  if (received == 0) return absl::UnavailableError("it closed the connection");
  return CountOf(received);
}

void RedisConnection::Await(bool room_to_send, Clock::time_point deadline) const {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  pollfd waiting{.fd = context_->fd, .events = POLLIN};
  if (room_to_send) waiting.events |= POLLOUT;
  poll(&waiting, 1, std::max(static_cast<int>(left.count()), 0));
}

}  // namespace foldry::cache
