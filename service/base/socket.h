// Whole messages over a stream socket, without copying them together first.
#pragma once

#include <array>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"

namespace foldry {

// Called when the socket is not ready for the poll() events. Returns false to give up.
using Wait = absl::FunctionRef<bool(short events)>;

// Each call here fails if the peer has gone or `wait` gave up.
bool SendAll(int socket, std::initializer_list<absl::string_view> pieces, Wait wait);

// Waits as long as it takes. A blocking read would also wake each time that the peer takes bytes
// from the other direction.
bool AwaitSocket(int socket, short events);

// The same for a message with its length in front.
bool SendMessage(int socket, absl::string_view message, Wait wait);
std::optional<std::string> ReceiveMessage(int socket, Wait wait);

// Reads ahead, so that one system call serves many small messages.
class SocketReader {
 public:
  explicit SocketReader(int socket = -1) : socket_(socket) {}

  // Whether it holds bytes, which poll() no longer sees.
  bool has_more() const { return next_ != end_; }
  bool Read(std::span<char> bytes, Wait wait);

 private:
  int socket_;
  std::array<char, 512> buffer_{};
  size_t next_ = 0;
  size_t end_ = 0;
};

template <typename Header>
std::span<char> SpanOf(Header& header) {
  return {reinterpret_cast<char*>(&header), sizeof header};
}

}  // namespace foldry
