#include "service/cli/tier_flags.h"

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "service/base/clock.h"
#include "service/base/files.h"
#include "service/cache/bucket.h"
#include "service/cli/flags.h"

namespace foldry::cli {

void TierFlags::Declare(Flags& flags) {
  flags.Text("--redis", "URL", redis_.url, "Share results: redis[s]://[USER:PASSWORD@]HOST:PORT");
  flags.Text("--redis-password-file", "FILE", redis_.password_file, "Its password");
  flags.Text("--redis-ca", "FILE", redis_.tls.ca, "The authority to trust for rediss://");
  flags.Text("--redis-cert", "FILE", redis_.tls.cert, "Our certificate, if it asks for one");
  flags.Text("--redis-key", "FILE", redis_.tls.key, "That certificate's private key");
  flags.Seconds("--redis-timeout", redis_seconds_, "The longest that a lookup waits for it");
  flags.Count("--redis-ttl", redis_ttl_seconds_, "Seconds until its entries expire");
  flags.Size("--redis-max-value", redis_.max_value_bytes, "The largest entry to put there");
  bucket_.Declare(flags);
}

absl::StatusOr<std::vector<std::shared_ptr<cache::Store>>> TierFlags::Open(
    const cache::Warn& warn) const {
  std::vector<std::shared_ptr<cache::Store>> tiers;
  cache::RedisOptions redis = redis_;
  if (!redis.password_file.empty()) {
    FOLDRY_ASSIGN_OR_RETURN(redis.password, ReadTextFile(redis.password_file));
    absl::StripAsciiWhitespace(&redis.password);
  }
  if (!redis.url.empty()) {
    if (redis.tls.cert.empty() != redis.tls.key.empty()) {
      return Invalid("mutual TLS to Redis needs both --redis-cert and --redis-key");
    }
    redis.timeout = std::chrono::ceil<std::chrono::milliseconds>(FromSeconds(redis_seconds_));
    redis.time_to_live = std::chrono::seconds(redis_ttl_seconds_);
    redis.warn = warn;
    FOLDRY_ASSIGN_OR_RETURN(tiers.emplace_back(), cache::OpenRedisStore(redis));
  }
  FOLDRY_ASSIGN_OR_RETURN(const cache::BucketOptions bucket, bucket_.Resolve(Environment::Own()));
  if (!bucket.url.empty()) {
    FOLDRY_ASSIGN_OR_RETURN(tiers.emplace_back(),
                            cache::OpenBucketStore(bucket, cache::WhenBehind::kDrop, warn));
  }
  return tiers;
}

}  // namespace foldry::cli
