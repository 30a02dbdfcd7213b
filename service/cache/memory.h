// The memory tier: bounded in bytes, it evicts what has gone longest without a hit, roughly.
#pragma once

#include <cstdint>
#include <memory>

#include "service/cache/store.h"

namespace foldry::cache {

// Gives Hit::worth. It runs once for each value, so that a hit need not read the value's bytes.
using Appraise = double (*)(absl::string_view value);

// No call copies a value or waits for I/O, so a gRPC reaction may make any of them.
std::shared_ptr<Store> NewMemoryStore(uint64_t capacity_bytes, Appraise appraise = nullptr);

}  // namespace foldry::cache
