#include "service/cli/output_folder.h"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "service/base/paths.h"

namespace foldry::cli {
namespace {

// To list more would cost more than it saves.
constexpr size_t kEntriesPerJob = 2;

// Beyond ASCII, each file system has its own idea of which names are equal.
bool IsAscii(absl::string_view name) { return std::ranges::all_of(name, absl::ascii_isascii); }

}  // namespace

OutputFolder::OutputFolder(std::string path, size_t jobs) : path_(std::move(path)) {
  std::error_code error;
  for (std::filesystem::directory_iterator next(path_, error), end; !error && next != end;
       next.increment(error)) {
    const absl::string_view name = FileName(next->path().native());
    if (names_.size() > kEntriesPerJob * jobs || !IsAscii(name)) return;
    names_.insert(absl::AsciiStrToLower(name));
  }
  if (!error) folder_ = UniqueFd(open(path_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

bool OutputFolder::Lacks(absl::string_view file) const {
  if (!folder_.valid() || !absl::ConsumePrefix(&file, path_)) return false;
  const absl::string_view name = file.substr(0, file.find('/'));
  // No listing has "." and "..", and the second may lead out of the folder.
  if (name.empty() || name.front() == '.' || absl::StrContains(file, "../")) return false;
  return names_.empty() || (IsAscii(name) && !names_.contains(absl::AsciiStrToLower(name)));
}

bool OutputFolder::CreateIfLacking(const std::string& file, absl::string_view bytes) const {
  return Lacks(file) && CreateWhole(folder_.get(), file.c_str() + path_.size(), bytes);
}

}  // namespace foldry::cli
