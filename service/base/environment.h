// The variables and the working folder of a command. A daemon serves many commands, so code that
// acts for one takes this and never asks the process.
#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace foldry {

struct Environment {
  static Environment Own();

  // Empty if the variable is not set.
  absl::string_view Get(absl::string_view name) const;

  // `path` as the command would find it. An empty path stays empty.
  std::string Absolute(absl::string_view path) const;

  // The absolute folders of a variable such as PATH, in which an empty entry is the working folder.
  std::vector<std::string> Folders(absl::string_view name) const;

  // NAME=VALUE.
  std::vector<std::string> variables;
  // Empty if it has been deleted.
  std::string folder;
};

// What exec takes: a pointer to each of the strings, and a null one.
std::vector<char*> ExecList(const std::vector<std::string>& strings);

}  // namespace foldry
