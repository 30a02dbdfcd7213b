// The shared tier: Redis or Valkey, as a single node or a Cluster.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "service/cache/store.h"
#include "service/cache/tls_stream.h"

namespace foldry::cache {

struct RedisOptions {
  // redis[s]://[[USER]:PASSWORD@]HOST[:PORT][,HOST[:PORT]]...[/DATABASE]. A Cluster is recognised
  // by its redirections; further hosts are further seeds. It may hold a password: do not log it.
  std::string url;
  // Stands in for the URL's password, so that it can come from a file.
  std::string password;
  // That file, which each new connection reads again.
  std::string password_file;
  // For rediss://.
  TlsFiles tls;
  // The longest that a lookup waits for a node, connecting included.
  std::chrono::milliseconds timeout{500};
  // How often a failing node is tried, in the background. Until it answers, no lookup waits.
  std::chrono::milliseconds cooldown{2000};
  // Entries expire this long after they were written. 0 leaves it to Redis's eviction policy.
  std::chrono::seconds time_to_live{0};
  // Larger values, once compressed, are neither written nor read.
  uint64_t max_value_bytes = uint64_t{8} << 20;
  Warn warn;
};

// Fails only on bad settings, with a message that holds no password. It connects on first use.
absl::StatusOr<std::shared_ptr<Store>> OpenRedisStore(RedisOptions options);

}  // namespace foldry::cache
