#include "service/cli/input_files.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "service/base/files.h"
#include "service/base/paths.h"

namespace foldry::cli {
namespace {

// `folder` and `below` end in a slash, unless `below` is empty.
absl::Status AddFolder(const std::string& folder, const std::string& below,
                       const FolderSearch& search, InputFiles& inputs) {
  std::error_code error;
  std::vector<std::filesystem::directory_entry> entries;
  for (std::filesystem::directory_iterator next(folder + below, error), end; !error && next != end;
       next.increment(error)) {
    entries.push_back(*next);
  }
  if (error) return Invalid(folder, below, ": cannot list it: ", error.message());
  std::sort(entries.begin(), entries.end());
  inputs.folders.push_back(std::filesystem::path(folder + below).parent_path());
  std::erase_if(entries,
                [](const auto& entry) { return FileName(entry.path().native())[0] == '.'; });
  absl::flat_hash_set<std::string> taken;
  for (const std::filesystem::directory_entry& entry : entries) {
    if (!entry.is_directory(error) && search.takes(entry.path()))
      taken.insert(entry.path().string());
  }
  for (const std::filesystem::directory_entry& entry : entries) {
    const std::string& path = entry.path().native();
    const std::string name = absl::StrCat(below, FileName(path));
    if (!entry.is_directory(error)) {
      if (taken.contains(path) && (search.drops == nullptr || !search.drops(path, taken))) {
        inputs.files.push_back({path, name});
      }
    } else if (!entry.is_symlink(error) && !equivalent(entry, search.output_folder, error)) {
      FOLDRY_RETURN_IF_ERROR(AddFolder(folder, name + "/", search, inputs));
    }
  }
  return absl::OkStatus();
}

absl::Status AddPath(const std::string& path, const FolderSearch& search, InputFiles& inputs) {
  // To ask about each of a batch's modules would cost a system call a job.
  const bool is_file = path == "-" || (inputs.is_batch && absl::EndsWith(path, ".spv"));
  if (std::error_code error; is_file || !std::filesystem::is_directory(path, error)) {
    inputs.files.push_back({path, std::string(FileName(path))});
    return absl::OkStatus();
  }
  inputs.is_batch = true;
  const size_t before = inputs.files.size();
  FOLDRY_RETURN_IF_ERROR(AddFolder(path.back() == '/' ? path : path + "/", "", search, inputs));
  if (inputs.files.size() > before) return absl::OkStatus();
  return Invalid(path, ": the folder holds no ", search.kinds, "; give another, or name the files");
}

absl::Status AddList(const std::string& list, const FolderSearch& search, InputFiles& inputs) {
  FOLDRY_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(list));
  inputs.is_batch = true;
  if (list != "-") inputs.lists.push_back(list);
  const size_t before = inputs.files.size();
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
    FOLDRY_RETURN_IF_ERROR(AddPath(std::string(absl::StripAsciiWhitespace(line)), search, inputs));
  }
  if (inputs.files.size() > before) return absl::OkStatus();
  return Invalid(list, ": the list is empty; write one file or folder a line");
}

}  // namespace

absl::StatusOr<InputFiles> FindInputs(const std::vector<std::string>& operands,
                                      const FolderSearch& search) {
  InputFiles inputs{.is_batch = operands.size() > 1};
  for (const std::string& operand : operands) {
    if (operand.empty() || operand == "@") {
      return Invalid("an input's name is empty; check the variable that should hold it");
    }
    // A file may have such a name too.
    std::error_code error;
    const bool is_list = operand[0] == '@' && !std::filesystem::exists(operand, error);
    FOLDRY_RETURN_IF_ERROR(is_list ? AddList(operand.substr(1), search, inputs)
                                   : AddPath(operand, search, inputs));
  }
  return inputs;
}

}  // namespace foldry::cli
