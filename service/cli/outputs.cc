#include "service/cli/outputs.h"

#include <filesystem>

#include "absl/strings/str_replace.h"
#include "core/base/status.h"
#include "service/base/files.h"
#include "service/base/paths.h"

namespace foldry::cli {
namespace {

// As Make and Ninja both read it.
std::string Escaped(const std::string& path) {
  return absl::StrReplaceAll(path, {{" ", "\\ "}, {"#", "\\#"}, {"$", "$$"}, {":", "\\:"}});
}

bool HoldsAlready(const std::string& path, absl::string_view bytes) {
  if (path == "-" || !FindRegularFile(path).ok()) return false;
  const absl::StatusOr<std::string> old = ReadFile(path, bytes.size());
  return old.ok() && *old == bytes;
}

}  // namespace

absl::Status Outputs::Write(const std::string& path, absl::string_view bytes,
                            bool makes_folder) const {
  if (only_if_changed_ && HoldsAlready(path, bytes)) return absl::OkStatus();
  if (const std::string folder(FolderPart(path)); makes_folder && !folder.empty()) {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) return Invalid("cannot make its folder: ", error.message());
  }
  return WriteFileAtomically(path, bytes);
}

void Outputs::AddRule(const PlannedJob& job, size_t index,
                      const std::vector<std::string>& dependencies) {
  for (const std::string* file : {&depfile_, &job.depfile}) {
    if (file->empty()) continue;
    const std::lock_guard lock(mutex_);
    Rule& rule = rules_[*file];
    rule.targets[index] = job.output;
    rule.dependencies.insert(dependencies.begin(), dependencies.end());
  }
}

absl::Status Outputs::WriteRules() const {
  for (const auto& [file, rule] : rules_) {
    std::string text;
    for (const auto& target : rule.targets)
      absl::StrAppend(&text, text.empty() ? "" : " ", Escaped(target.second));
    text += ":";
    for (const std::string& path : rule.dependencies)
      absl::StrAppend(&text, " \\\n  ", Escaped(path));
    const absl::Status status = Write(file, text + "\n", /*makes_folder=*/true);
    if (!status.ok()) return Invalid(file, ": ", status.message());
  }
  return absl::OkStatus();
}

}  // namespace foldry::cli
