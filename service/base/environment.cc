#include "service/base/environment.h"

#include <unistd.h>

#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace foldry {

Environment Environment::Own() {
  std::error_code error;
  Environment own{.folder = std::filesystem::current_path(error)};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    own.variables.emplace_back(*variable);
  }
  return own;
}

absl::string_view Environment::Get(absl::string_view name) const {
  for (absl::string_view variable : variables) {
    if (absl::ConsumePrefix(&variable, name) && absl::ConsumePrefix(&variable, "="))
      return variable;
  }
  return {};
}

std::string Environment::Absolute(absl::string_view path) const {
  if (path.empty() || path.front() == '/' || folder.empty()) return std::string(path);
  return absl::StrCat(folder, absl::EndsWith(folder, "/") ? "" : "/", path);
}

std::vector<std::string> Environment::Folders(absl::string_view name) const {
  std::vector<std::string> folders;
  const absl::string_view list = Get(name);
  if (list.empty()) return folders;
  for (const absl::string_view entry : absl::StrSplit(list, ':')) {
    folders.push_back(Absolute(entry.empty() ? "." : entry));
  }
  return folders;
}

std::vector<char*> ExecList(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace foldry
