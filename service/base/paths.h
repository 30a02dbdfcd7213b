// Paths as text. Nothing here looks at a file system.
#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace foldry {

inline bool IsAbsolute(absl::string_view path) { return !path.empty() && path.front() == '/'; }

// What comes before the file's name, with its slash. Empty for a bare name.
absl::string_view FolderPart(absl::string_view path);

// What follows the last slash.
inline absl::string_view FileName(absl::string_view path) {
  return path.substr(FolderPart(path).size());
}

// With its dot, or empty.
absl::string_view ExtensionOf(absl::string_view path);

// Whether the path ends so that only a folder can have it.
bool NamesFolder(absl::string_view path);

// Without "." and repeated slashes. It names the same file as before.
std::string Simplified(absl::string_view path);

// Also without "folder/..". It names the same file unless that folder is a link.
std::string Normalized(absl::string_view path);

// Whether `path` is `folder` or lies below it. `folder` has no final slash.
bool IsWithin(absl::string_view path, absl::string_view folder);

}  // namespace foldry
