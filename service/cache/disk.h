// The disk tier: compressed, checksummed entries in SQLite, evicted least recently used first.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "service/cache/store.h"

namespace foldry::cache {

struct DiskOptions {
  // Made if it is missing. Several processes may use one folder at once.
  std::string directory;
  uint64_t capacity_bytes = uint64_t{10} << 30;
  Warn warn;
};

// Takes the same short time whatever the folder holds. It fails only if the folder cannot be made
// or written to by this user: damaged files are replaced, and a full disk is waited out.
absl::StatusOr<std::shared_ptr<Store>> OpenDiskStore(DiskOptions options);

// Removes every entry, even while other processes use the folder.
absl::Status ClearDiskStore(const std::string& directory);

}  // namespace foldry::cache
