// The files that a compiler's command may read, found without running it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "service/base/files.h"
#include "service/cache/digest.h"
#include "service/shim/command.h"

namespace foldry::builds {

struct SourceFile {
  // As the command or an include spells it.
  std::string path;
  // Set if the path leads through a link and the compiler cares.
  std::string real_path;
  FileId id;
  // What was hashed is what is compiled, whatever becomes of the file.
  std::shared_ptr<const std::string> bytes;
  Digest digest{};
};

class Sources {
 public:
  // Reads the inputs, and every file that a name in them could mean, wherever the compiler might
  // look for it. Conditions are not evaluated: a file too many only costs a rare miss. It fails
  // past a limit. `command` must outlive the result.
  static absl::StatusOr<Sources> Gather(const shim::Command& command,
                                        const tools::CommandLine& line, uint64_t max_bytes);

  const std::vector<SourceFile>& files() const { return files_; }
  bool has_all_inputs() const { return has_all_inputs_; }
  // A source refers to its own path or to an absolute one, or is reached through a link.
  bool needs_own_paths() const { return needs_own_paths_; }

  // These two tell whether this machine agrees with what a compiler found in a job.
  bool IsFile(absl::string_view path, size_t index) const;
  bool IsMissing(absl::string_view path) const;

 private:
  // What a path led to, if not to an index into files_.
  static constexpr int kNothing = -1;
  static constexpr int kUnreadable = -2;

  Sources(const shim::Command& command, uint64_t max_bytes)
      : command_(&command), room_(max_bytes) {}

  absl::StatusOr<int> Probe(const std::string& path);
  absl::Status FollowNames(absl::string_view text, const std::vector<std::string>& near);

  const shim::Command* command_;
  uint64_t room_;
  std::vector<std::string> search_folders_;
  std::vector<SourceFile> files_;
  // For each file, its own folder and those of the files that led to it.
  std::vector<std::vector<std::string>> near_folders_;
  // By the simplified path.
  absl::flat_hash_map<std::string, int> probed_;
  // By the normalised path. A file that includes itself through ".." has no end of spellings.
  absl::flat_hash_map<std::string, std::vector<int>> by_place_;
  bool has_all_inputs_ = true;
  bool needs_own_paths_ = false;
};

}  // namespace foldry::builds
