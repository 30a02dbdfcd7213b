// A worker's end of the protocol in protocol.h.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "service/base/mailboxes.h"
#include "service/base/socket.h"
#include "service/worker/protocol.h"

namespace foldry::worker {

// Each call returns false if the pool has gone, or cannot be understood.
class PoolLink {
 public:
  PoolLink();

  // Waits for the next request.
  bool Next();
  const RequestHeader& header() const { return header_; }
  // Takes the next `size` bytes of its body.
  bool Take(size_t size, std::string& bytes);

  // The reply is the pieces, one after another.
  bool Answer(absl::StatusCode code, absl::string_view head, absl::string_view middle = {},
              absl::string_view tail = {});

 private:
  Mailboxes mailboxes_;
  SocketReader socket_;
  RequestHeader header_;
  std::span<char> unread_;
};

}  // namespace foldry::worker
