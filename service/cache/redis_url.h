// The addresses of Redis servers.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace foldry::cache {

struct RedisAddress {
  std::string host;
  int port = 6379;

  std::string ToString() const;
};

struct RedisUrl {
  std::vector<RedisAddress> seeds;
  std::string user;
  std::string password;
  std::string password_file;  // see RedisOptions
  int database = 0;
  bool uses_tls = false;
};

// The form is in redis.h. No message quotes the URL, since any part may be a misplaced password.
absl::StatusOr<RedisUrl> ParseRedisUrl(absl::string_view url);

// HOST, HOST:PORT or [HOST]:PORT. The host may be empty.
std::optional<RedisAddress> ParseRedisAddress(absl::string_view text);

}  // namespace foldry::cache
