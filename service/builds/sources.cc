#include "service/builds/sources.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "service/base/paths.h"
#include "service/jobs/task.h"

namespace foldry::builds {
namespace {

constexpr size_t kMostProbes = 200'000;

}  // namespace

absl::StatusOr<Sources> Sources::Gather(const shim::Command& command,
                                        const tools::CommandLine& line, uint64_t max_bytes) {
  Sources sources(command, max_bytes);
  for (const std::string& folder : line.All(tools::Role::kSearchFolder)) {
    sources.search_folders_.push_back(folder + "/");
  }
  // The standard input, and text that an argument puts into the source, start from these.
  std::vector<std::string> near = {""};
  for (const tools::Argument& argument : line.arguments) {
    if (argument.role != tools::Role::kInput && argument.role != tools::Role::kDataFile) continue;
    FOLDRY_ASSIGN_OR_RETURN(const int found, sources.Probe(argument.value));
    sources.has_all_inputs_ &= found >= 0;
    near.emplace_back(FolderPart(argument.value));
  }
  FOLDRY_RETURN_IF_ERROR(sources.FollowNames(absl::StrJoin(command.arguments, "\n"), near));
  if (command.standard_input)
    FOLDRY_RETURN_IF_ERROR(sources.FollowNames(*command.standard_input, near));
  // The list grows as it is walked.
  for (size_t index = 0; index < sources.files_.size(); ++index) {
    const std::shared_ptr<const std::string> text = sources.files_[index].bytes;
    FOLDRY_RETURN_IF_ERROR(sources.FollowNames(*text, std::vector(sources.near_folders_[index])));
  }
  return sources;
}

absl::Status Sources::FollowNames(absl::string_view text, const std::vector<std::string>& near) {
  needs_own_paths_ |= !tools::TextsAfter(text, "__FILE__").empty();
  for (const std::string& name : command_->tool->adapter->included_names(text)) {
    if (absl::StrContains(name, '\0')) continue;
    // Even an absolute name is tried below each folder, as some compilers do.
    std::vector<std::string> paths;
    if (IsAbsolute(name)) paths.push_back(name);
    needs_own_paths_ |= IsAbsolute(name);
    for (const std::string& folder : near) paths.push_back(folder + name);
    for (const std::string& folder : search_folders_) paths.push_back(folder + name);

    for (const std::string& path : paths) {
      const size_t known = files_.size();
      FOLDRY_RETURN_IF_ERROR(Probe(path).status());
      if (files_.size() == known) continue;
      // glslang looks in the folder of every file on the way to this one.
      std::vector<std::string>& folders = near_folders_.back();
      std::copy_if(near.begin(), near.end(), std::back_inserter(folders),
                   [own = folders.front()](const std::string& folder) { return folder != own; });
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<int> Sources::Probe(const std::string& path) {
  const auto [entry, is_new] = probed_.try_emplace(Simplified(path), kUnreadable);
  int& found = entry->second;
  if (!is_new) return found;
  if (probed_.size() > kMostProbes || files_.size() == jobs::kMaxToolFiles) {
    return absl::OutOfRangeError("it may include more files than a job can have");
  }
  const std::string absolute = command_->environment.Absolute(path);
  const absl::StatusOr<FileId> id = FindRegularFile(absolute);
  if (!id.ok()) return found = absl::IsNotFound(id.status()) ? kNothing : kUnreadable;

  const std::string place = Normalized(absolute);
  std::vector<int>& namesakes = by_place_[place];
  for (const int index : namesakes) {
    if (files_[index].id == *id) return found = index;
  }
  absl::StatusOr<std::string> bytes = ReadFile(absolute, room_);
  if (absl::IsOutOfRange(bytes.status())) {
    return absl::OutOfRangeError("its files are larger than --max-source-size");
  }
  if (!bytes.ok()) return found;
  room_ -= bytes->size();

  SourceFile file{.path = path, .id = *id, .digest = Sha256(*bytes)};
  file.bytes = std::make_shared<const std::string>(*std::move(bytes));
  if (command_->tool->adapter->resolves_links) {
    if (!namesakes.empty()) return Invalid("a link and \"..\" give two files one name");
    std::error_code error;
    const std::string real_path = std::filesystem::canonical(absolute, error);
    if (real_path != place) file.real_path = real_path;
    needs_own_paths_ |= real_path != place;
  }
  found = static_cast<int>(files_.size());
  namesakes.push_back(found);
  files_.push_back(std::move(file));
  near_folders_.push_back({std::string(FolderPart(path))});
  return found;
}

bool Sources::IsFile(absl::string_view path, size_t index) const {
  if (index >= files_.size()) return false;
  const auto probed = probed_.find(Simplified(path));
  if (probed != probed_.end() && probed->second == static_cast<int>(index)) return true;
  const absl::StatusOr<FileId> id = FindRegularFile(command_->environment.Absolute(path));
  return id.ok() && *id == files_[index].id;
}

bool Sources::IsMissing(absl::string_view path) const {
  const auto probed = probed_.find(Simplified(path));
  if (probed != probed_.end()) return probed->second == kNothing;
  // A job has only the folders that hold its files, and a compiler may pass through others.
  const absl::Status status = FindRegularFile(command_->environment.Absolute(path)).status();
  return absl::IsNotFound(status) || absl::IsFailedPrecondition(status);
}

}  // namespace foldry::builds
