// The client's side of TLS on a socket that does not block.
#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace foldry::cache {

// Paths of PEM files.
struct TlsFiles {
  // Empty trusts the system's authorities.
  std::string ca;
  // For a server that asks for a certificate.
  std::string cert;
  std::string key;
};

struct TlsDeleter {
  void operator()(SSL_CTX* context) const;
  void operator()(SSL* session) const;
};
using TlsContext = std::unique_ptr<SSL_CTX, TlsDeleter>;

absl::StatusOr<TlsContext> NewTlsContext(const TlsFiles& files);

// Not thread-safe. It raises no SIGPIPE, and does not close the socket. Errors are UNAVAILABLE.
class TlsStream {
 public:
  // The server's certificate must be for one of `hosts`, of which the first is the one asked for.
  TlsStream(const TlsContext& context, int socket, std::vector<std::string> hosts);

  // False if it must be called again once the socket can be read.
  absl::StatusOr<bool> Handshake();

  // These return a count of bytes, which is 0 if the socket is not ready.
  absl::StatusOr<size_t> Send(absl::string_view bytes);
  absl::StatusOr<size_t> Receive(absl::Span<char> buffer);

 private:
  absl::StatusOr<size_t> Outcome(int result) const;

  const std::vector<std::string> hosts_;
  const std::unique_ptr<SSL, TlsDeleter> session_;
};

}  // namespace foldry::cache
