// A server's tokens and certificates, which follow their files while it runs.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "service/base/files.h"
#include "service/rpc/tokens.h"

namespace grpc {
class ServerCredentials;
}

namespace foldry::rpc {

// Paths, of which any may be empty. A client authority makes the TLS mutual.
struct SecretFiles {
  std::string tokens;
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
};

class Secrets {
 public:
  explicit Secrets(SecretFiles files) : files_(std::move(files)) {}

  // Reads the files for the first time.
  absl::Status Load();

  // Call a few times a second, from one thread. A change counts once it has stood from one call to
  // the next, so that a file is not taken half-written. One that is faulty is logged and ignored.
  void Reload();

  // Whether a file has a change that was ignored. Thread-safe.
  bool is_stale() const { return token_watch_.is_stale || certificate_watch_.is_stale; }

  // Null if no token is asked for. Thread-safe.
  std::shared_ptr<const Tokens> tokens() const;

  // They last as long as this object.
  std::shared_ptr<grpc::ServerCredentials> Credentials() const;

 private:
  // What some files held, or the error of reading them.
  using Texts = absl::StatusOr<std::vector<std::string>>;

  struct Watch {
    // Returns whether the texts are new, and the same as at the last look.
    bool HasSettledOn(const Texts& texts);

    Texts taken;
    Texts seen;
    std::atomic<bool> is_stale = false;
  };

  Texts ReadTokens() const;
  Texts ReadCertificates() const;
  absl::Status TakeTokens(const Texts& texts);
  absl::Status TakeCertificates(const Texts& texts);

  const SecretFiles files_;
  Watch token_watch_;
  Watch certificate_watch_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Tokens> tokens_;
  // gRPC watches these copies in memory. Given the operator's files, it would refuse every client
  // while they are missing or do not match.
  UniqueFd identity_;
  UniqueFd client_ca_;
};

}  // namespace foldry::rpc
