// One connection to the disk tier's SQLite file.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "service/cache/digest.h"
#include "service/cache/lock_wait.h"

struct sqlite3;
struct sqlite3_stmt;

namespace foldry::cache {

// Not thread-safe. Errors are DATA_LOSS for a damaged file, RESOURCE_EXHAUSTED for a full disk and
// UNAVAILABLE for the rest. A call that fails changes nothing.
class Database {
 public:
  struct Row {
    Digest key;
    // Empty to mark the entry as just used.
    std::string sealed;
  };
  struct Usage {
    uint64_t entries = 0;
    // Of the pages in use, and of the file.
    uint64_t bytes = 0;
    uint64_t file_bytes = 0;
  };

  // Touches no file until it is used. `patience` bounds each wait for a lock that other connections
  // keep busy. The wait for one that is held idly, as by a stopped process, is shorter.
  Database(std::string directory, std::chrono::milliseconds patience);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  // The values of the first keys, as far as they fit in `room` bytes, and an empty string for each
  // that is absent.
  absl::StatusOr<std::vector<std::string>> Read(absl::Span<const Digest> keys, uint64_t room);
  absl::StatusOr<Usage> Measure();

  // These return the number of entries evicted, least recently used first.
  // Adds the rows, and evicts no more than makes room for them.
  absl::StatusOr<uint64_t> Write(absl::Span<const Row> rows, uint64_t capacity);
  // One short step down to `capacity`, which also gives free pages back to the file system.
  absl::StatusOr<uint64_t> Shrink(uint64_t capacity);
  // Frees about this many bytes inside the file.
  absl::StatusOr<uint64_t> MakeRoom(uint64_t bytes);

  // Deletes the file, unless another connection has replaced it already.
  void Discard();

  // Removes the folder's files. Processes that have them open start new ones.
  static absl::Status Remove(const std::string& directory);

 private:
  class Query;
  struct Closer {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  template <typename Body>
  absl::Status Transact(const char* begin, Body body);
  void Connect();
  void Disconnect();
  bool HasMoved() const;
  void Check(int code);
  void Execute(const char* script);
  int64_t Number(const char* sql);
  std::string Find(const Digest& key);
  void ReadBack(absl::Span<const Row> rows);
  void Delete(const char* sql, int64_t row);
  uint64_t UsedBytes();
  uint64_t EvictDownTo(uint64_t bytes, uint64_t most_entries);

  const std::string directory_;
  const std::string path_;
  LockWait lock_wait_;
  std::unique_ptr<sqlite3, Closer> connection_;
  // By the address of their text, which is a literal.
  absl::flat_hash_map<const void*, std::unique_ptr<sqlite3_stmt, Closer>> statements_;
  // The first error of the transaction. Once it is set, queries do nothing and give no rows.
  absl::Status error_;
};

}  // namespace foldry::cache
