// An outside program of the operator's, and the hash that stands for it in cache keys.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "service/base/clock.h"
#include "service/cache/digest.h"
#include "service/cache/store.h"
#include "service/tools/table.h"

namespace foldry::tools {

// A tool as it was at one moment. The server puts `digest` in a job's key and sends Serialize()
// to the worker with the job, so that no result is stored under another binary's hash.
struct Snapshot {
  const ToolInfo* info = nullptr;
  // The program, then its shared libraries, then its plug-ins. For the C compiler, all the
  // programs that a build runs, their libraries, and all that they read.
  std::vector<std::string> files;
  // Where plug-ins were looked for.
  std::vector<std::string> plugin_folders;
  // What it runs with, as NAME=VALUE.
  std::vector<std::string> variables;
  // What a script runs is not in its hash.
  bool is_script = false;
  // Of the files' contents, and not their paths: equal installations share cache entries.
  Digest digest{};
  // Of the files' inodes, sizes and times. The second leaves out the time of the last change to an
  // inode, which a new hard link moves too.
  Digest stamp{};
  Digest content_stamp{};
  // Only of the C compiler: a serialized CRecipe, which `digest` covers too, and further paths for
  // `stamp`.
  std::string recipe;
  std::vector<std::string> watched;

  // Whether the files are untouched: one stat each.
  bool IsCurrent() const;
  // UNAVAILABLE unless the files still hold what was hashed.
  absl::Status CheckUnchanged() const;

  std::string Serialize() const;
  static absl::StatusOr<Snapshot> Parse(absl::string_view bytes);
};

// Of a command's variables, those that a tool gets: PATH and LD_LIBRARY_PATH.
std::vector<std::string> ToolVariables(const Environment& environment);

// Thread-safe.
class Tool {
 public:
  // Nothing is hashed yet. `memo`, if given, keeps hashes from one process to the next, and should
  // be the disk tier. Only the C compiler takes `arguments`.
  Tool(const ToolInfo& info, std::string path, const Environment& environment,
       std::shared_ptr<cache::Store> memo, std::vector<std::string> arguments = {});

  // Microseconds while the files are untouched. The first call, and the first after an upgrade,
  // hashes them, which takes tens of milliseconds, or some hundreds for the C compiler.
  absl::StatusOr<std::shared_ptr<const Snapshot>> Current();

 private:
  absl::StatusOr<Snapshot> TakeSnapshot() const;
  Digest MemoKey() const;

  const ToolInfo& info_;
  const std::string path_;
  const std::vector<std::string> arguments_;
  const std::vector<std::string> variables_;
  const std::vector<std::string> library_folders_;
  const std::shared_ptr<cache::Store> memo_;
  std::mutex mutex_;
  std::shared_ptr<const Snapshot> snapshot_;
  // Why the C compiler was last found unfit, and until when that is the answer.
  absl::Status refusal_;
  Clock::time_point refused_until_;
};

}  // namespace foldry::tools
