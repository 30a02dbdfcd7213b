#include "service/cache/store.h"

namespace foldry::cache {

const char* TierName(Tier tier) {
  switch (tier) {
    case Tier::kMemory:
      return "memory";
    case Tier::kDisk:
      return "disk";
    case Tier::kShared:
      return "shared";
  }
  return "";
}

std::vector<std::optional<Hit>> Store::GetMany(absl::Span<const Digest> keys) {
  std::vector<std::optional<Hit>> hits;
  hits.reserve(keys.size());
  for (const Digest& key : keys) hits.push_back(Get(key));
  return hits;
}

}  // namespace foldry::cache
