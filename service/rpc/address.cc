#include "service/rpc/address.h"

#include <netdb.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <memory>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"

namespace foldry::rpc {

std::string Endpoint::ToString() const { return absl::StrCat(host, ":", port); }

bool IsUnixAddress(absl::string_view address) { return absl::StartsWith(address, "unix:"); }

absl::StatusOr<std::vector<Endpoint>> Resolve(absl::string_view address) {
  const size_t colon = address.rfind(':');
  const absl::string_view name =
      absl::StripSuffix(absl::StripPrefix(address.substr(0, colon), "["), "]");
  int port = 0;
  if (colon == absl::string_view::npos || absl::StrContains(name, '/') ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port < 0 || port > 65535) {
    return Invalid("'", address, "' is not an address; write HOST:PORT, such as 127.0.0.1:50051");
  }
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const std::string host(name.empty() ? "0.0.0.0" : name);
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &first); error != 0) {
    return absl::UnavailableError(absl::StrCat("cannot resolve ", host, ": ", gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);

  std::vector<Endpoint> endpoints;
  for (const addrinfo* info = first; info != nullptr; info = info->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    getnameinfo(info->ai_addr, info->ai_addrlen, text.data(), text.size(), nullptr, 0,
                NI_NUMERICHOST);
    const std::string numeric = text.data();
    Endpoint endpoint{info->ai_family == AF_INET6 ? "[" + numeric + "]" : numeric, port,
                      absl::StartsWith(numeric, "127.") || numeric == "::1"};
    if (std::none_of(endpoints.begin(), endpoints.end(),
                     [&](const Endpoint& known) { return known.host == endpoint.host; })) {
      endpoints.push_back(std::move(endpoint));
    }
  }
  return endpoints;
}

Endpoint ToListenOn(const std::vector<Endpoint>& endpoints) {
  // Digits sort before the bracket.
  return *std::min_element(endpoints.begin(), endpoints.end(),
                           [](const Endpoint& a, const Endpoint& b) { return a.host < b.host; });
}

}  // namespace foldry::rpc
