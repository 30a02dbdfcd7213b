// Makes packs. format.h has their layout.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/node_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace foldry::pack {

// As FoldryPackEntry.
struct Entry {
  std::string name;
  std::string source;
  std::vector<std::pair<std::string, std::string>> values;
  // Any bytes, though SPIR-V shrinks most.
  absl::string_view content;
  // Empty for none.
  absl::string_view signature;
};

// Fails for a name that cannot be an entry's.
absl::Status CheckName(const std::string& name);

// It holds each distinct content in memory, at about half its size. The pack does not depend on the
// order in which entries are added.
class Writer {
 public:
  // Thread-safe. It copies what it needs, and the caller adds the file's name to an error.
  absl::Status Add(Entry entry);

  absl::StatusOr<std::string> Finish() const;

 private:
  struct Item {
    uint32_t coding;
    uint32_t size;
    std::string coded;

    bool operator==(const Item&) const = default;
    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const Item& item) {
      return Hash::combine(std::move(hash), item.coded);
    }
  };

  struct Row {
    std::string source;
    uint32_t value_count;
    // As the index has them.
    std::string values;
    const Item* content;
    const Item* signature;
  };

  class Blocks;

  static Item ItemOf(absl::string_view bytes);

  std::mutex mutex_;
  absl::node_hash_set<Item> items_;
  // By name.
  std::map<std::string, Row> rows_;
};

}  // namespace foldry::pack
