// The folder that a batch's outputs go to. One listing at the start saves each job from asking the
// file system whether its output exists, and one descriptor saves it the walk to the folder.
#pragma once

#include <cstddef>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/string_view.h"
#include "service/base/files.h"

namespace foldry::cli {

// Thread-safe.
class OutputFolder {
 public:
  // `path` ends in a slash, or is empty. A folder with far more entries than `jobs` is not listed.
  OutputFolder(std::string path, size_t jobs);

  // Whether `file` lies in the folder, and is known not to have existed at the start.
  bool Lacks(absl::string_view file) const;

  // Writes such a file whole. Returns false, and leaves nothing, for any other and on any failure.
  // If the folder has been renamed since, the file is in it all the same.
  bool CreateIfLacking(const std::string& file, absl::string_view bytes) const;

 private:
  const std::string path_;
  // Valid only if `names_` is complete.
  UniqueFd folder_;
  // In lower case, since a file system may ignore case.
  absl::flat_hash_set<std::string> names_;
};

}  // namespace foldry::cli
