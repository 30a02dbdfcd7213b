#include "service/cache/store.h"

#include <utility>

namespace foldry::cache {

std::optional<Hit> Store::Get(const Digest& key) {
  std::optional<Hit> found;
  GetEach({&key, 1}, [&](size_t, Hit hit) { found = std::move(hit); });
  return found;
}

std::vector<std::optional<Hit>> Store::GetMany(absl::Span<const Digest> keys) {
  std::vector<std::optional<Hit>> hits(keys.size());
  GetEach(keys, [&](size_t index, Hit hit) { hits[index] = std::move(hit); });
  return hits;
}

}  // namespace foldry::cache
