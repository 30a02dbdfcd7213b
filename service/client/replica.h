// The servers that a --server value names, and the connections to them.
#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "service/client/options.h"

namespace foldry::client {

class Replica {
 public:
  // One for each address of each name, in the same order for every client. UNAVAILABLE if no name
  // is known. `options` must outlive them.
  static absl::StatusOr<std::vector<Replica>> ResolveAll(const RemoteOptions& options);

  bool operator==(const Replica& other) const { return address_ == other.address_; }

  const std::string& address() const { return address_; }

  const std::shared_ptr<grpc::Channel>& channel();

  // The next call connects at once, where the old channel would wait out its back-off.
  void Disconnect() { channel_ = nullptr; }

  // Adds the token.
  void Prepare(grpc::ClientContext& context) const;

 private:
  Replica(const RemoteOptions& options, std::string address, std::string target,
          std::string authority);

  const RemoteOptions* options_;
  std::string address_;
  // As gRPC spells it, so that it resolves nothing again.
  std::string target_;
  // The name that was given, which the certificate must have.
  std::string authority_;
  std::shared_ptr<grpc::Channel> channel_;
};

absl::Status FromGrpc(const grpc::Status& status);

}  // namespace foldry::client
