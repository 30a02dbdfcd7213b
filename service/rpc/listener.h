// The listening socket. gRPC's own stops accepting for good once it has run out of descriptors.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "service/base/files.h"
#include "service/metrics/metrics.h"
#include "service/rpc/address.h"

namespace foldry::rpc {

class Listener {
 public:
  // It owns the connection, which is a socket that does not block.
  using Take = std::function<void(int listener, int connection)>;

  static absl::StatusOr<std::unique_ptr<Listener>> OnPort(const Endpoint& endpoint);
  // Takes "unix:PATH", and replaces a socket that nothing listens on.
  static absl::StatusOr<std::unique_ptr<Listener>> OnPath(const std::string& address);
  ~Listener();

  // With the port that was chosen for port 0.
  const std::string& address() const { return address_; }

  // Accepts on a thread of its own. It leaves `spare_files` descriptors, or a quarter of all if
  // that is less, to workers and caches: further clients wait until a connection closes.
  void Start(Take take, uint64_t spare_files, metrics::Metrics& metrics);

 private:
  Listener(UniqueFd socket, std::string address, std::string path);

  // Returns false if there is no descriptor or memory for a connection.
  bool AcceptOne(const Take& take, uint64_t spare_files) const;

  const UniqueFd socket_;
  const UniqueFd stop_;
  const std::string address_;
  // Of a Unix socket.
  const std::string path_;
  std::thread thread_;
};

}  // namespace foldry::rpc
