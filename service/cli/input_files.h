// The files that a command's operands stand for: each is a file, a folder or @LIST.
#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"

namespace foldry::cli {

struct InputFile {
  std::string path;
  // Its path below the folder that was given, or else the last part of its own.
  std::string name;
};

struct InputFiles {
  std::vector<InputFile> files;
  // The paths of the @LIST files.
  std::vector<std::string> lists;
  // Those that were searched, at every depth.
  std::vector<std::string> folders;
  // There could have been several files, so what a command gives does not depend on their number.
  bool is_batch = false;
};

// What a command takes from a folder.
struct FolderSearch {
  bool (*takes)(const std::string& path);
  // The same for a person, such as ".spv file".
  const char* kinds;
  // A folder below it that is passed over, since the command writes there.
  std::string output_folder;
  // Passes over a file after all, given those that were taken beside it. May be null.
  bool (*drops)(const std::string& path, const absl::flat_hash_set<std::string>& taken) = nullptr;
};

// A folder's files come in the order of their names, without hidden ones. A file that is missing is
// left for its reader to report.
absl::StatusOr<InputFiles> FindInputs(const std::vector<std::string>& operands,
                                      const FolderSearch& search);

}  // namespace foldry::cli
