// HOST:PORT addresses.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace foldry::rpc {

struct Endpoint {
  // Numeric, and in brackets if it is IPv6.
  std::string host;
  int port = 0;
  bool is_loopback = false;

  std::string ToString() const;
};

bool IsUnixAddress(absl::string_view address);

// Every address of the host, and at least one. An empty host stands for all interfaces.
// INVALID_ARGUMENT if the text is malformed, and UNAVAILABLE if the name is not known.
absl::StatusOr<std::vector<Endpoint>> Resolve(absl::string_view address);

// The one of a name's addresses that a server binds: IPv4, which every client tries, if it has one.
Endpoint ToListenOn(const std::vector<Endpoint>& endpoints);

}  // namespace foldry::rpc
