// The bucket tier: one object a result, in S3 or behind any HTTP server that takes GET and PUT.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "service/cache/bucket_options.h"
#include "service/cache/store.h"

namespace foldry::cache {

// What Put does when uploads have fallen behind. A server must go on, while a build that fills a
// bucket would rather wait for it.
enum class WhenBehind : uint8_t { kDrop, kWait };

// Fails only on bad settings, with a message that holds no secret. It connects on first use.
absl::StatusOr<std::shared_ptr<Store>> OpenBucketStore(BucketOptions options,
                                                       WhenBehind when_behind, Warn warn);

}  // namespace foldry::cache
