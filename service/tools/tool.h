// An outside program of the operator's, and the hash that stands for it in cache keys.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "service/cache/digest.h"
#include "service/cache/store.h"

namespace foldry::tools {

// A tool as it was at one moment. The server puts `digest` in a job's key and sends Serialize()
// to the worker with the job, so that no result is stored under another binary's hash.
struct Snapshot {
  // The program, then its shared libraries.
  std::vector<std::string> files;
  // Of the files' contents, and not their paths: equal installations share cache entries.
  Digest digest{};
  // Of the files' inodes, sizes and times.
  Digest stamp{};

  // Whether the files are untouched: one stat each.
  bool IsCurrent() const;

  std::string Serialize() const;
  static absl::StatusOr<Snapshot> Parse(absl::string_view bytes);
};

// Thread-safe.
class Tool {
 public:
  // `program` is a path, or a name to look for on PATH, where links to foldry itself are passed
  // over. NOT_FOUND if there is none. Nothing is hashed yet. `memo`, if given, keeps hashes from
  // one process to the next, and should be the disk tier.
  static absl::StatusOr<std::unique_ptr<Tool>> Find(absl::string_view program,
                                                    std::shared_ptr<cache::Store> memo = nullptr);

  Tool(std::string path, std::shared_ptr<cache::Store> memo);

  const std::string& path() const { return path_; }

  // Microseconds while the files are untouched. The first call, and the first after an upgrade,
  // hashes them, which takes tens of milliseconds.
  absl::StatusOr<std::shared_ptr<const Snapshot>> Current();

 private:
  const std::string path_;
  const std::shared_ptr<cache::Store> memo_;
  std::mutex mutex_;
  std::shared_ptr<const Snapshot> snapshot_;
};

}  // namespace foldry::tools
