#include "service/base/socket.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "absl/container/inlined_vector.h"

namespace foldry {
namespace {

// After a call that failed.
bool MayRetry(short direction, Wait wait) {
  return (errno == EAGAIN || errno == EINTR) && wait(direction);
}

template <typename Pieces>
bool Transfer(int socket, const Pieces& pieces, short direction, Wait wait) {
  absl::InlinedVector<iovec, 8> vectors;
  for (const auto& piece : pieces) {
    if (!piece.empty()) vectors.push_back({const_cast<char*>(piece.data()), piece.size()});
  }
  msghdr message{.msg_iov = vectors.data(), .msg_iovlen = vectors.size()};
  while (message.msg_iovlen > 0) {
    const ssize_t count = direction == POLLOUT
                              ? sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL)
                              : recvmsg(socket, &message, MSG_DONTWAIT);
    if (count == 0) return false;
    if (count < 0) {
      if (!MayRetry(direction, wait)) return false;
      continue;
    }
    for (size_t left = count; left > 0;) {
      iovec& first = *message.msg_iov;
      const size_t taken = std::min(left, first.iov_len);
      first = {static_cast<char*>(first.iov_base) + taken, first.iov_len - taken};
      left -= taken;
      if (first.iov_len == 0) {
        ++message.msg_iov;
        --message.msg_iovlen;
      }
    }
  }
  return true;
}

bool ReceiveAll(int socket, std::span<char> bytes, Wait wait) {
  return Transfer(socket, std::array{bytes}, POLLIN, wait);
}

}  // namespace

bool SendAll(int socket, std::initializer_list<absl::string_view> pieces, Wait wait) {
  return Transfer(socket, pieces, POLLOUT, wait);
}

bool SocketReader::Read(std::span<char> bytes, Wait wait) {
  while (true) {
    const size_t taken = std::min(bytes.size(), end_ - next_);
    std::copy_n(buffer_.begin() + next_, taken, bytes.begin());
    next_ += taken;
    bytes = bytes.subspan(taken);
    if (bytes.empty()) return true;
    if (bytes.size() >= buffer_.size()) return ReceiveAll(socket_, bytes, wait);
    const ssize_t count = recv(socket_, buffer_.data(), buffer_.size(), MSG_DONTWAIT);
    if (count == 0 || (count < 0 && !MayRetry(POLLIN, wait))) return false;
    next_ = 0;
    end_ = std::max<ssize_t>(count, 0);
  }
}

bool AwaitSocket(int socket, short events) {
  pollfd entry{.fd = socket, .events = events};
  poll(&entry, 1, -1);
  return true;
}

bool SendMessage(int socket, absl::string_view message, Wait wait) {
  uint64_t size = message.size();
  return SendAll(socket, {{SpanOf(size).data(), sizeof size}, message}, wait);
}

std::optional<std::string> ReceiveMessage(int socket, Wait wait) {
  constexpr uint64_t kMaxBytes = uint64_t{2} << 30;
  uint64_t size = 0;
  if (!ReceiveAll(socket, SpanOf(size), wait) || size > kMaxBytes) return std::nullopt;
  std::string message(size, '\0');
  if (!ReceiveAll(socket, message, wait)) return std::nullopt;
  return message;
}

}  // namespace foldry
