#include "service/cache/store.h"

namespace foldry::cache {

std::vector<std::optional<Hit>> Store::GetMany(absl::Span<const Digest> keys) {
  std::vector<std::optional<Hit>> hits;
  hits.reserve(keys.size());
  for (const Digest& key : keys) hits.push_back(Get(key));
  return hits;
}

}  // namespace foldry::cache
