// What the caches of drop-ins have had to say, such as that a bucket refuses its credentials. A
// drop-in prints only what its tool does, so the latest lines wait in the cache folder.
#pragma once

#include <string>
#include <vector>

namespace foldry::builds {

// Thread-safe. A line that cannot be written is lost.
class CacheWarnings {
 public:
  // An empty folder keeps nothing.
  explicit CacheWarnings(const std::string& cache_dir);

  void Add(const std::string& message) const;
  // Oldest first, each with its time.
  std::vector<std::string> Lines() const;
  void Clear() const;

 private:
  const std::string path_;
};

}  // namespace foldry::builds
