// The flags of the cache tiers that servers share.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "service/cache/redis.h"
#include "service/cache/store.h"
#include "service/cli/bucket_flags.h"

namespace foldry::cli {

class Flags;

class TierFlags {
 public:
  void Declare(Flags& flags);

  // The tiers that the flags name, fastest first.
  absl::StatusOr<std::vector<std::shared_ptr<cache::Store>>> Open(const cache::Warn& warn) const;

 private:
  cache::RedisOptions redis_;
  double redis_seconds_ = std::chrono::duration<double>(redis_.timeout).count();
  uint32_t redis_ttl_seconds_ = 0;
  BucketFlags bucket_;
};

}  // namespace foldry::cli
