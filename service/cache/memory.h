// The memory tier: an LRU bounded in bytes.
#pragma once

#include <cstdint>
#include <memory>

#include "service/cache/store.h"

namespace foldry::cache {

// No call copies a value or waits for I/O, so a gRPC reaction may make any of them.
std::shared_ptr<Store> NewMemoryStore(uint64_t capacity_bytes);

}  // namespace foldry::cache
