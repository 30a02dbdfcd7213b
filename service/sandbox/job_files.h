// The file system that a compiler sees: a job's files, and the folders above them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "foldry/v1/service.pb.h"

namespace foldry::sandbox {

// Of standard output, and of standard error.
inline constexpr size_t kMostStreamBytes = size_t{1} << 20;

// A tool job with its bytes, which it does not own.
struct ToolJob {
  const v1::ToolTask& task;
  absl::string_view standard_input;
  // One for each of the task's files.
  std::vector<absl::string_view> contents;
};

// All that a compiler did. `artifact` is the bytes of tool.outputs.
struct ToolResult {
  void AddOutput(absl::string_view path, absl::string_view bytes);

  v1::ToolOutput tool;
  std::string artifact;
};

// The paths of ToolOutput.reads.
std::vector<std::string> ReadPaths(const v1::ToolOutput& tool);

class JobFiles {
 public:
  // What is opened and what is missed goes to `record`.
  JobFiles(const ToolJob& job, v1::ToolOutput& record);

  const std::string& working_folder() const { return working_folder_; }

  // The one spelling of a path: absolute, and without "." and "..".
  std::string Resolve(absl::string_view path) const;

  // Returns the file's bytes, and records the read. It does not record a miss.
  std::optional<absl::string_view> Open(absl::string_view path);
  std::optional<absl::string_view> Find(absl::string_view path) const;
  // Where the file is really, if its path is a link. Otherwise empty.
  absl::string_view LinkTarget(absl::string_view path) const;

  bool IsFolder(absl::string_view path) const { return folders_.contains(Resolve(path)); }
  void AddFoldersAbove(absl::string_view path);

  void RecordMissing(absl::string_view path);

  // OUT_OF_RANGE if the record would no longer fit in a message.
  absl::Status CheckRecord() const;

 private:
  std::optional<uint32_t> IndexOf(absl::string_view path) const;
  bool MakeRoom(absl::string_view path);

  const ToolJob& job_;
  v1::ToolOutput& record_;
  std::string working_folder_;
  // By the job's own spelling, and by the resolved one.
  absl::flat_hash_map<std::string, uint32_t> spelled_;
  absl::flat_hash_map<std::string, uint32_t> resolved_;
  absl::flat_hash_set<std::string> folders_;
  absl::flat_hash_map<std::string, int> times_recorded_;
  size_t recorded_bytes_ = 0;
};

}  // namespace foldry::sandbox
